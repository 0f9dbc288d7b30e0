"""Deleting the images whose grace period is over. A listing stays, empty, to tell search of it."""

import math
import time
from collections.abc import Collection

from shapecrawl_indexer.content.appearances import survey
from shapecrawl_indexer.content.files import release_files
from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.content.resolutions import ADDED
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_store.interface import AtMost, Between, Change, In, Store, scan, scan_by
from shapecrawl_store.removals import removed_among
from shapecrawl_store.tables import IMAGES, JOBS, LISTINGS, RESOLUTIONS, REVIEWS, URLS
from shapecrawl_store.tables.watches import MATCHES

BATCH = 200


async def discard_due(store: Store, shard: Shard) -> int:
    """One batch. Returns its size."""
    # Given `dirty` as a value, SQLite would take its index, and read every clean listing.
    where = {"discard_at": Between(0, time.time()), "dirty": AtMost(0), "slot": shard}
    due = [row.id for row in await store.find(LISTINGS, where, order=["discard_at"], limit=BATCH)]
    if not due:
        return 0
    # Read before the second look: an image that is stored again after that has another `stored_at`.
    images = await store.get(IMAGES, due)
    removed = await removed_among(store, due)
    surveyed = await survey(store, set(due) - removed)
    # A placeholder is kept unlisted, or its URLs would be fetched and found out again and again.
    unwanted = set(due) - surveyed.appearances.keys() - surveyed.placeholders
    await release_files(store, unwanted)
    for sha256 in unwanted & images.keys():
        await store.delete(IMAGES, {"id": sha256, "stored_at": images[sha256].stored_at})
    stored_again = await store.count(IMAGES, {"id": In(unwanted)}, by=["id"])
    await _forget(store, unwanted - {sha256 for (sha256,) in stored_again}, removed)
    done = {"discard_at": 0, "former_hosts": [], "former_crawls": []}
    await store.update(LISTINGS, [Change(sha256, done, {"dirty": 0}) for sha256 in due])
    return len(due)


async def end_grace(store: Store, *, host: str | None = None, crawl: str | None = None) -> None:
    """For the images that were last seen on this host or in this crawl."""
    # A dirty one may be about to enter its grace period, so those are looked at first.
    for mark in ("dirty", "discard_at"):
        async for rows in scan_by(store, LISTINGS, mark, Between(0, math.inf)):
            ended = [
                row.id
                for row in rows
                # Marking moves a row to the end of the dirty ones, where it is met again.
                if not (row.dirty and row.no_grace)
                and (
                    host in (*row.former_hosts, *row.appearances.hosts)
                    or crawl in (*row.former_crawls, *row.appearances.crawls)
                )
            ]
            await Marks(store, grace=False).dirty(ended)


async def _forget(store: Store, hashes: Collection[str], removed: Collection[str]) -> None:
    await store.delete(JOBS, {"sha256": In(hashes)})
    await store.delete(MATCHES, {"sha256": In(hashes)})
    await store.delete(REVIEWS, {"id": In(hashes)})
    await store.delete(RESOLUTIONS, {"sha256": In(removed), "crawl": ADDED})
    for sha256 in hashes:
        async for resolutions in scan(store, RESOLUTIONS, {"sha256": sha256}):
            await Marks(store).recheck((await store.get(URLS, [row.id for row in resolutions])).values())
