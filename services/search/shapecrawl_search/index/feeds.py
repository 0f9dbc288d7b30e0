"""What tells the indexes which listings have changed: `images.indexed`, or the embedded store's own log."""

from collections.abc import AsyncIterator
from typing import Protocol

from shapecrawl_runtime.bus.position import Gap, Position
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.topics import IMAGES_INDEXED
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables.changes import CHANGES, change_id

_BATCH_ROWS = 200


class Feed(Protocol):
    """A change is in the store before it is in the feed."""

    async def end(self) -> Position: ...

    def read(self, since: Position, end: Position) -> AsyncIterator[tuple[set[str], Position]]:
        """Batches of hashes, each with the position after it. Raises `Gap`."""

    async def close(self) -> None: ...


def feed_of(settings: Settings, store: Store) -> Feed:
    if not settings.clustered:
        return ChangeLog(store)
    # Imported here so that the embedded mode does not pay for the client at each start.
    from shapecrawl_runtime.bus.kafka.key_reader import KeyReader

    return KeyReader(settings, IMAGES_INDEXED.name)


class ChangeLog:
    """A position is the number of the last change that was read, and that change's mark."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def end(self) -> Position:
        for last in await self._store.find(CHANGES, {}, order=["-id"], limit=1):
            return Position(last.mark, {0: int(last.id)})
        return Position()

    async def read(self, since: Position, end: Position) -> AsyncIterator[tuple[set[str], Position]]:
        if since == end:
            return
        number = since.offsets.get(0, 0)
        known = await self._store.get(CHANGES, [change_id(number)])
        if number and [row.mark for row in known.values()] != [since.log]:
            raise Gap
        async for rows in scan(self._store, CHANGES, size=_BATCH_ROWS, after=change_id(number)):
            number += len(rows)
            if rows[-1].id != change_id(number):
                raise Gap
            yield {row.sha256 for row in rows}, Position(rows[-1].mark, {0: number})
            if number >= end.offsets.get(0, 0):
                return

    async def close(self) -> None:
        pass
