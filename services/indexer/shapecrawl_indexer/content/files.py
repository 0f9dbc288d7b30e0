"""Who owns each stored file, and deleting those that nobody does. Files are deleted here alone.

A file is stored apart from its image's row, before it or after it. So its arrival is recorded first, and
owns the file until the result of that visit has been applied. From then on the image's row owns it, if
there is one. A damaged image has none, nor has one whose crawl was deleted meanwhile.
"""

import asyncio
import time
from collections.abc import Collection, Sequence

from shapecrawl_runtime.bus.partitioning import Shard, slot_of
from shapecrawl_schemas.pages import UNJUDGED
from shapecrawl_store.interface import AtMost, Change, In, Store, Where, scan
from shapecrawl_store.removals import removed_among
from shapecrawl_store.tables import ARRIVALS, IMAGES, RESOLUTIONS, URLS, ArrivalRow

BATCH = 200
FIRST_CHECK_SECONDS = 2
_LONGEST_WAIT = 3600
# Each takes three round trips to S3, and holds its file in memory.
_DELETIONS_AT_ONCE = 8


async def release_arrivals(store: Store, where: Where) -> None:
    """These are to be checked at once."""
    async for rows in scan(store, ARRIVALS, where):
        await store.update(ARRIVALS, [Change(row.id, {"check_at": 0}) for row in rows])


async def release_files(store: Store, hashes: Collection[str]) -> None:
    """Their images' rows are about to be deleted, or just have been."""
    await store.put(ARRIVALS, [ArrivalRow(sha256, sha256, slot_of(sha256), "", "", "") for sha256 in hashes])
    await release_arrivals(store, {"sha256": In(hashes)})


async def settle_arrivals(store: Store, shard: Shard, retention: float) -> int:
    """One batch of those that are due. Returns its size. `retention` is how long a record may wait."""
    now = time.time()
    due = await store.find(
        ARRIVALS, {"check_at": AtMost(now), "slot": shard}, order=["check_at"], limit=BATCH
    )
    if not due:
        return 0
    awaited = await _awaited(store, due, now - retention)
    later = [
        Change(row.id, {"check_at": now + min(max(now - row.at, FIRST_CHECK_SECONDS), _LONGEST_WAIT)})
        for row in due
        if row.id in awaited
    ]
    await store.update(ARRIVALS, later)
    settled = [row for row in due if row.id not in awaited]
    unowned = sorted(await _unowned(store, settled))
    for start in range(0, len(unowned), _DELETIONS_AT_ONCE):
        deletions = [
            _delete(store, sha256, settled) for sha256 in unowned[start : start + _DELETIONS_AT_ONCE]
        ]
        # One's failure must not keep another from putting its file back.
        for failure in filter(None, await asyncio.gather(*deletions, return_exceptions=True)):
            raise failure
    await store.delete(ARRIVALS, {"id": In([row.id for row in settled]), "check_at": AtMost(now)})
    return len(due)


async def _delete(store: Store, sha256: str, settled: Sequence[ArrivalRow]) -> None:
    body = await store.blobs.get(sha256)
    await store.blobs.delete(sha256)
    # It may have arrived again just now, and have been taken for stored.
    if body is not None and not await _unowned(store, [row for row in settled if row.sha256 == sha256]):
        await store.blobs.put({sha256: body})


async def _awaited(store: Store, arrivals: Sequence[ArrivalRow], expired_before: float) -> set[str]:
    """The ids of those whose results are still to be applied."""
    removed = await removed_among(store, {row.sha256 for row in arrivals})
    fetched = [row for row in arrivals if row.visit is not None and row.sha256 not in removed]
    urls = await store.get(URLS, {row.source for row in fetched})
    awaited = {row.id for row in fetched if row.source in urls and urls[row.source].visit == row.visit}
    awaited |= {row.id for row in fetched if row.source in urls and urls[row.source].reason == UNJUDGED}

    added = [row for row in arrivals if row.visit is None and row.at > expired_before]
    resolutions = await store.get(RESOLUTIONS, {row.source for row in added})
    stored = await _stored(store, {row.sha256 for row in added})
    for row in added:
        result = resolutions.get(row.source)
        # An image's row is written after its resolution.
        applied = result and result.at >= row.at and (result.sha256 != row.sha256 or row.sha256 in stored)
        if not applied and row.sha256 not in removed:
            awaited.add(row.id)
    return awaited


async def _unowned(store: Store, settled: Sequence[ArrivalRow]) -> set[str]:
    hashes = {row.sha256 for row in settled}
    hashes -= await _stored(store, hashes)
    if hashes:
        async for rows in scan(store, ARRIVALS, {"sha256": In(hashes)}):
            hashes -= {row.sha256 for row in rows if row not in settled}
    return hashes


async def _stored(store: Store, hashes: Collection[str]) -> set[str]:
    counts = await store.count(IMAGES, {"id": In(hashes)}, by=["id"]) if hashes else {}
    return {sha256 for (sha256,) in counts}
