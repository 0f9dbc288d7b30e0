"""Brings the indexes up to date with the store, which is only read.

- Every change is taken in once it has landed, within the bound that `checkpoint` gives for late writes.
- The checkpoint is saved together with the entries, so a kill repeats work and skips none.
- Indexes that cannot have come from this store are reported to the caller, who builds them anew.
- The words of an image that has left are erased from the files after a bounded time.
- Its vectors are erased by the catch-up that sees it leave.
- A vector space that is new, or has a new version, is built alone.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from shapecrawl_search.index.vector_segments import Entry, Segment
from shapecrawl_search.index.vector_spaces import filed
from shapecrawl_search.index.writer import IndexWriter
from shapecrawl_search.model.catalogue import listed_images
from shapecrawl_store.interface import Above, In, Store, scan
from shapecrawl_store.tables import IMAGES, LISTINGS, ListingRow

OnProgress = Callable[[int, int], None]
"""Told how many changed images have been read, and of how many."""

BATCH_ROWS = 200
SAVE_EVERY = 10_000
_ROUNDS = 3


async def follow(store: Store, writer: IndexWriter, on_progress: OnProgress | None) -> bool:
    """False if the indexes cannot have come from this store."""
    checkpoint = writer.checkpoint
    witnesses = await store.get(LISTINGS, checkpoint.witnesses)
    recognised = checkpoint.recognises({row.id: row.changed_at for row in witnesses.values()})
    if not recognised and not await _can_draw_level(store, writer):
        return False
    if writer.unbuilt is not None:
        await _build_spaces(store, writer, writer.unbuilt, on_progress)
    previous, done = None, 0
    # A listing that leaves a stamp can hide one that joins it, until the next round.
    for _ in range(_ROUNDS):
        now = time.time()
        counted = await store.count(LISTINGS, {"changed_at": Above(checkpoint.floor)}, by=["changed_at"])
        census = {stamp: count for (stamp,), count in counted.items()}
        if checkpoint.agrees_with(census):
            break
        if census == previous and not done:
            return False
        previous, done = census, 0
        total = sum(max(0, count - checkpoint.seen[stamp]) for stamp, count in census.items())
        for stamps in checkpoint.unread(census, BATCH_ROWS):
            async for listings in _stamped(store, stamps):
                news = writer.news_among(listings)
                if news:
                    images = await store.get(IMAGES, [listing.id for listing in news if listing.live])
                    await _in_thread(writer.put, news, images)
                    done += len(news)
                    if on_progress:
                        on_progress(done, max(done, total))
                if writer.unsaved >= SAVE_EVERY:
                    checkpoint.advance(stamps[0], now)
                    await _in_thread(writer.save)
        checkpoint.advance(max(census, default=checkpoint.floor), now)
    await _in_thread(writer.save)
    await _in_thread(writer.compact)
    if writer.words_are_overdue(time.time()):
        await _rewrite_words(store, writer)
    return True


async def _build_spaces(
    store: Store, writer: IndexWriter, spaces: list[str], on_progress: OnProgress | None
) -> None:
    await _in_thread(writer.drop_outdated)
    additions: list[list[Segment]] = []
    done, total = 0, sum(map(len, writer.segments))
    for segment in writer.segments:
        additions.append([])
        for start in range(0, len(segment) if spaces else 0, SAVE_EVERY):
            rows = slice(start, start + SAVE_EVERY)
            stamps = dict(zip(segment.hashes[rows].astype(str).tolist(), segment.stamps[rows], strict=True))
            entries = await _entries_in(store, stamps, spaces)
            if entries:
                await _in_thread(writer.set_aside, entries, additions[-1])
            done += len(stamps)
            if on_progress:
                on_progress(done, total)
    await _in_thread(writer.save_spaces, additions)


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
    await _in_thread(writer.clear_words)
    async for images in listed_images(store):
        await _in_thread(writer.put_words, images)
    await _in_thread(writer.save_words)


async def _can_draw_level(store: Store, writer: IndexWriter) -> bool:
    """Compares every listing, as the witnesses of the right store may all have changed at once."""
    matched = 0
    async for listings in scan(store, LISTINGS, size=BATCH_ROWS):
        held = writer.stamps(listings)
        if any(writer.checkpoint.would_miss(held.get(row.id, 0), row.changed_at) for row in listings):
            return False
        matched += len(held)
    return matched == writer.saved


async def _stamped(store: Store, stamps: list[float]) -> AsyncIterator[list[ListingRow]]:
    if len(stamps) > 1:
        listings = await store.find(LISTINGS, {"changed_at": In(stamps)}, limit=BATCH_ROWS + 1)
        if len(listings) <= BATCH_ROWS:
            yield listings
            return
    for stamp in stamps:
        async for listings in scan(store, LISTINGS, {"changed_at": stamp}, BATCH_ROWS):
            yield listings


async def _in_thread(action: Callable[..., None], *arguments: object) -> None:
    """Queries go on meanwhile. A cancelled caller waits, so that no write outlives the lock."""
    running = asyncio.ensure_future(asyncio.to_thread(action, *arguments))
    try:
        await asyncio.shield(running)
    finally:
        await running
