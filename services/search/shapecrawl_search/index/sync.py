"""Brings the indexes up to date with the store, which is only read.

- The feed says which listings have changed, and the store what they hold now. So neither clocks nor the
  order of the feed matter, and reading a change twice does no harm.
- The position in the feed is saved together with the entries, so a kill repeats work and skips none.
- If the feed or the store does not go on from where the indexes are, every listing is compared.
- The words of an image that has left are erased from the files after a bounded time.
- Its vectors are erased by the catch-up that sees it leave.
- A vector space that is new, or has a new version, is built alone.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from shapecrawl_runtime.bus.position import Gap, Position
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_search.index.feeds import Feed
from shapecrawl_search.index.vector_segments import Entry, Segment
from shapecrawl_search.index.vector_spaces import filed
from shapecrawl_search.index.writer import IndexWriter
from shapecrawl_search.model.catalogue import listed_images
from shapecrawl_store.interface import In, Store, scan
from shapecrawl_store.listed_count import count_listed
from shapecrawl_store.tables import IMAGES, LISTINGS, ListingRow

T = TypeVar("T")
OnProgress = Callable[[int, int], None]
"""Told how many changed images have been read, and of how many at most."""

BATCH_ROWS = 200
SAVE_EVERY = 10_000
_NEWEST_CHECKED = 4


async def follow(
    store: Store, feed: Feed | None, writer: IndexWriter, on_progress: OnProgress | None
) -> None:
    """Without a feed, it compares every listing."""
    checkpoint, intake = writer.checkpoint, _Intake(store, writer, on_progress)
    witnesses = await store.count(LISTINGS, {"id": In(checkpoint.witnesses)}, by=["id", "changed_at"])
    if not checkpoint.recognises(dict(witnesses.keys())):
        checkpoint.position = None
    if writer.unbuilt is not None:
        await _build_spaces(store, writer, writer.unbuilt, on_progress)
    # Before the feed's end, so that those of them that are announced lie before it.
    newest = await store.find(LISTINGS, {}, order=["-changed_at", "-id"], limit=_NEWEST_CHECKED)
    if feed is None:
        await intake.compare_all()
    elif not await intake.read(feed, end := await feed.end()) or writer.lacks_any(newest):
        checkpoint.position = None
        await intake.compare_all()
        checkpoint.position = end
    await in_thread(writer.save)
    await in_thread(writer.compact)
    if writer.words_are_overdue(time.time()):
        await _rewrite_words(store, writer)


class _Intake:
    """Finds the listings that differ from their entries, and hands them to the writer."""

    def __init__(self, store: Store, writer: IndexWriter, on_progress: OnProgress | None) -> None:
        self._store = store
        self._writer = writer
        self._on_progress = on_progress
        self._done = self._total = 0

    async def read(self, feed: Feed, end: Position) -> bool:
        """False if the feed cannot tell all that has changed."""
        checkpoint = self._writer.checkpoint
        if checkpoint.position is None:
            return False
        self._total = checkpoint.position.records_before(end)
        metrics.SEARCH_LAG.set(self._total)
        with contextlib.suppress(Gap):
            async for hashes, position in feed.read(checkpoint.position, end):
                await self._take(list((await self._store.get(LISTINGS, hashes)).values()))
                checkpoint.position = position
                metrics.SEARCH_LAG.set(position.records_before(end))
            return True
        return False

    async def compare_all(self) -> None:
        metrics.SEARCH_COMPARISONS.inc()
        self._total = self._done + await count_listed(self._store) if self._on_progress else 0
        matched = 0
        async for listings in scan(self._store, LISTINGS, size=BATCH_ROWS):
            await self._take(listings)
            matched += len(self._writer.stamps(listings))
        await in_thread(self._writer.save)
        if matched < self._writer.saved:
            await self._drop_unknown()
        metrics.SEARCH_LAG.set(0)

    async def _drop_unknown(self) -> None:
        """The entries of images that this store has never listed."""
        for segment in list(self._writer.segments):
            for start in range(0, len(segment), BATCH_ROWS):
                hashes = segment.hashes[start : start + BATCH_ROWS].astype(str).tolist()
                known = await self._store.count(LISTINGS, {"id": In(hashes)}, by=["id"])
                await self._take([ListingRow(sha256, 0) for sha256 in hashes if (sha256,) not in known])

    async def _take(self, listings: Sequence[ListingRow]) -> None:
        if news := self._writer.news_among(listings):
            images = await self._store.get(IMAGES, [listing.id for listing in news if listing.live])
            await in_thread(self._writer.put, news, images)
            self._done += len(news)
            if self._on_progress:
                self._on_progress(self._done, max(self._done, self._total))
        if self._writer.unsaved >= SAVE_EVERY:
            await in_thread(self._writer.save)


async def _build_spaces(
    store: Store, writer: IndexWriter, spaces: list[str], on_progress: OnProgress | None
) -> None:
    await in_thread(writer.drop_outdated)
    additions: list[list[Segment]] = []
    done, total = 0, sum(map(len, writer.segments))
    for segment in writer.segments:
        additions.append([])
        for start in range(0, len(segment) if spaces else 0, SAVE_EVERY):
            rows = slice(start, start + SAVE_EVERY)
            stamps = dict(zip(segment.hashes[rows].astype(str).tolist(), segment.stamps[rows], strict=True))
            entries = await _entries_in(store, stamps, spaces)
            if entries:
                await in_thread(writer.set_aside, entries, additions[-1])
            done += len(stamps)
            if on_progress:
                on_progress(done, total)
    await in_thread(writer.save_spaces, additions)


async def _entries_in(store: Store, stamps: dict[str, float], spaces: list[str]) -> list[Entry]:
    """Without the images that have changed since these stamps: they get a later entry, with all spaces."""
    hashes, entries = list(stamps), []
    for start in range(0, len(hashes), BATCH_ROWS):
        listings = await store.get(LISTINGS, hashes[start : start + BATCH_ROWS])
        unchanged = [row.id for row in listings.values() if row.live and row.changed_at == stamps[row.id]]
        images = await store.get(IMAGES, unchanged)
        entries += [Entry(sha256, stamps[sha256], filed(image, spaces)) for sha256, image in images.items()]
    return entries


async def _rewrite_words(store: Store, writer: IndexWriter) -> None:
    """Tantivy only marks a document as deleted, and its Python binding cannot be told to merge."""
    await in_thread(writer.clear_words)
    async for images in listed_images(store):
        await in_thread(writer.put_words, images)
    await in_thread(writer.save_words)


async def in_thread(action: Callable[..., T], *arguments: object) -> T:
    """Queries go on meanwhile. A cancelled caller waits, so that no write outlives the lock."""
    running = asyncio.ensure_future(asyncio.to_thread(action, *arguments))
    try:
        return await asyncio.shield(running)
    finally:
        await running
