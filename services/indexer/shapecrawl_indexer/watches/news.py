"""Noting what watches have yet to see. While there is no watch, nothing is noted or stamped.

News is written twice. Before its rows it is due only after a while, so that a crash between the two writes
loses none. After them it is due at once. The two have different ids, so settling one never drops the other.
"""

import contextlib
import time
from collections.abc import AsyncIterator, Collection, Sequence

from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_store.interface import Change, In, Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import RESOLUTIONS, SIGHTINGS, ResolutionRow, SightingRow
from shapecrawl_store.tables.watches import NEWS, WATCHES, NewsRow

_AFTER_A_CRASH_SECONDS = 10


@contextlib.asynccontextmanager
async def of_sightings(store: Store, rows: Sequence[SightingRow]) -> AsyncIterator[None]:
    """Goes around the writing of these rows, and sets their `since`."""
    now, new = time.time(), []
    if rows and await _is_watched(store):
        stored = await store.count(SIGHTINGS, {"id": In([row.id for row in rows])}, by=["id", "since"])
        stamps = dict(stored.keys())
        for row in rows:
            row.since = stamps.get(row.id, now) or 0
        new = [(row.resolution, row.id) for row in rows if row.id not in stamps]
    async with _noted(store, new, now):
        yield


@contextlib.asynccontextmanager
async def of_resolutions(store: Store, rows: Sequence[ResolutionRow]) -> AsyncIterator[None]:
    """Likewise. It must end only after their images' listings have been marked."""
    now, new = time.time(), []
    if rows and await _is_watched(store):
        stored = await store.get(RESOLUTIONS, [row.id for row in rows])
        for row in rows:
            old = stored.get(row.id)
            if old and (old.sha256, old.via) == (row.sha256, row.via):
                row.since = old.since
            else:
                row.since = now
                new.append((row.id, ""))
    async with _noted(store, new, now):
        yield


async def wake(store: Store, hashes: Collection[str]) -> None:
    """The news that waits for work on these images is looked at again."""
    while hashes and (rows := await store.find(NEWS, {"parked": In(hashes)}, limit=1000)):
        await store.update(NEWS, [Change(row.id, {"parked": "", "due": time.time()}) for row in rows])


async def _is_watched(store: Store) -> bool:
    return bool(await store.count(WATCHES, {"live": True}))


@contextlib.asynccontextmanager
async def _noted(store: Store, new: Sequence[tuple[str, str]], now: float) -> AsyncIterator[None]:
    def rows(due: float) -> list[NewsRow]:
        return [NewsRow(row_id(*ids, repr(due)), slot_of(ids[0]), *ids, now, due) for ids in set(new)]

    if not new:
        yield
        return
    precaution = rows(now + _AFTER_A_CRASH_SECONDS)
    await store.insert(NEWS, precaution)
    yield
    await store.insert(NEWS, rows(now))
    await store.delete(NEWS, {"id": In([row.id for row in precaution])})
