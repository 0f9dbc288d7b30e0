"""Moving files from beside the rows to S3, while the indexers and search go on."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass

from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_runtime.errors import PassingOutage
from shapecrawl_runtime.telemetry.logs import warn_seldom
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.blobs.interface import BlobStore
from shapecrawl_store.interface import In, Store
from shapecrawl_store.originals import Originals
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import ARRIVALS, IMAGES, ArrivalRow

BATCH = 16
_HOLD_SECONDS = 300
_RETRY_SECONDS = 2


@dataclass(frozen=True)
class Moved:
    sha256: str
    size: int
    damaged: bool = False
    """Its content does not have its hash, so it was left where it was."""


async def move_files(store: Store, originals: Originals) -> AsyncIterator[Moved]:
    """What is still beside the rows is what is left to do. An outage of S3 is waited out."""
    source, target = originals.local, await originals.remote()
    assert target
    async for hashes in source.scan():
        for start in range(0, len(hashes), BATCH):
            for moved in await _move_batch(store, source, target, hashes[start : start + BATCH]):
                yield moved


async def _move_batch(
    store: Store, source: BlobStore, target: BlobStore, hashes: Sequence[str]
) -> list[Moved]:
    """Safe to repeat, and to break off anywhere.

    A copy may land just after its image was removed. So it arrives as any file does, and an indexer
    deletes it if it has no owner.
    """
    await store.put(ARRIVALS, _arrivals(hashes, time.time() + _HOLD_SECONDS))
    outcomes = await asyncio.gather(
        *(_move_patiently(source, target, one) for one in hashes), return_exceptions=True
    )
    moved = []
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
        if outcome:
            moved.append(outcome)
    # With no indexer running, a row for each file would pile up.
    await store.delete(ARRIVALS, {"id": In([row.id for row in _arrivals(await _owned(store, hashes), 0)])})
    await store.put(ARRIVALS, _arrivals(set(hashes) - await _owned(store, hashes), 0))
    return moved


async def _move_patiently(source: BlobStore, target: BlobStore, sha256: str) -> Moved | None:
    while True:
        try:
            return await _move(source, target, sha256)
        except PassingOutage as outage:
            warn_seldom("waiting to try again", cause=str(outage))
            await asyncio.sleep(_RETRY_SECONDS)


async def _move(source: BlobStore, target: BlobStore, sha256: str) -> Moved | None:
    data = await source.get(sha256)
    if data is not None and _hash(data) == sha256:
        await target.put({sha256: data})
    copy = await target.get(sha256)
    if copy is not None and _hash(copy) == sha256:
        # Also what an interrupted deletion left.
        await source.delete(sha256)
        return None if data is None else Moved(sha256, len(copy))
    if data is None:
        return None
    if _hash(data) != sha256:
        return Moved(sha256, len(data), damaged=True)
    if copy is None and not await source.exists([sha256]):
        return None  # It was removed meanwhile.
    raise ShapecrawlError(f"The file {sha256} did not come back from S3 as it was sent, so it was not moved.")


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _arrivals(hashes: Collection[str], check_at: float) -> list[ArrivalRow]:
    return [
        ArrivalRow(row_id(sha256, "moving"), sha256, slot_of(sha256), "", "", "", check_at=check_at)
        for sha256 in hashes
    ]


async def _owned(store: Store, hashes: Collection[str]) -> set[str]:
    return {sha256 for (sha256,) in await store.count(IMAGES, {"id": In(hashes)}, by=["id"])}
