"""Remembering which settings a crawl's URLs have been held against, so that a restart reads none again."""

from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables.frontier import PASSED, PassedRow


class Passes:
    def __init__(self, store: Store, shard: Shard) -> None:
        self._store = store
        self._shard = shard
        self._marks: dict[tuple[str, str], str] = {}
        self._unsaved: dict[tuple[str, str], str] = {}

    async def due(self, crawl: str, purpose: str, mark: str) -> Shard | None:
        """The partitions whose URLs are still to be gone through. `mark` stands for the settings."""
        if self._marks.get((crawl, purpose)) == mark:
            return None
        ids = self._ids(crawl, purpose)
        done = {row.id for row in (await self._store.get(PASSED, ids)).values() if row.mark == mark}
        self._unsaved.pop((crawl, purpose), None)
        if not (left := ids.keys() - done):
            self._marks[crawl, purpose] = mark
            return None
        # A pass that is cut short leaves the URLs in step with neither the old settings nor the new.
        await self._store.delete(PASSED, {"id": In(left)})
        return Shard(self._shard.count, frozenset(ids[key] for key in left))

    def done(self, crawl: str, purpose: str, mark: str) -> None:
        self._marks[crawl, purpose] = self._unsaved[crawl, purpose] = mark

    async def forget(self, crawl: str, purpose: str) -> None:
        self._marks.pop((crawl, purpose), None)
        self._unsaved.pop((crawl, purpose), None)
        await self._store.delete(PASSED, {"id": In(self._ids(crawl, purpose))})

    async def save(self) -> None:
        """After all that the passes changed."""
        rows = [PassedRow(key, of[0], mark) for of, mark in self._unsaved.items() for key in self._ids(*of)]
        await self._store.put(PASSED, rows)
        self._unsaved = {}

    def _ids(self, crawl: str, purpose: str) -> dict[str, int]:
        return {f"{crawl}/{partition}/{purpose}": partition for partition in self._shard.partitions}
