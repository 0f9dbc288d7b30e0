"""Bringing dirty listings up to date, and announcing each change on `images.indexed`."""

import time
from collections.abc import Sequence
from dataclasses import replace

from shapecrawl_indexer.appearances import appearances_of
from shapecrawl_runtime.bus import Bus
from shapecrawl_runtime.ownership import Shard
from shapecrawl_schemas.images import IndexedImage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import IMAGES_INDEXED
from shapecrawl_store.interface import Above, Change, In, Store
from shapecrawl_store.tables import IMAGES, LISTINGS, RESOLUTIONS, REVIEWS, Appearances, ImageRow, ListingRow

BATCH = 200


async def refresh_listings(store: Store, bus: Bus, shard: Shard) -> int:
    """One batch, the longest waiting first. Returns its size."""
    dirty = await store.find(LISTINGS, {"dirty": Above(0), "slot": shard}, order=["dirty"], limit=BATCH)
    if not dirty:
        return 0
    found, now = await appearances_of(store, [row.id for row in dirty]), time.time()
    # An image's row is written after its resolution, and then the listing is marked again.
    stored = await store.count(IMAGES, {"id": In(found.keys())}, by=["id"])
    found = {sha256: found[sha256] for (sha256,) in stored}
    changed = [
        replace(row, live=row.id in found, appearances=appearances, changed_at=now)
        for row in dirty
        if (appearances := found.get(row.id, Appearances())) != row.appearances or not row.announced
    ]
    # Stored first, since a reader of the topic goes to the store for the rest.
    read_as = {row.id: row.changed_at for row in dirty}
    if await store.update(LISTINGS, [_unannounced(row, read_as[row.id]) for row in changed]) < len(changed):
        return len(dirty)  # A former owner is still at work. They stay dirty, and are read again.
    images = await store.get(IMAGES, [row.id for row in changed if row.live])
    await bus.publish([_record(row, images.get(row.id)) for row in changed])
    await _discard_orphans(store, [row.id for row in dirty if row.id not in found])
    clean = {"dirty": 0, "announced": True}
    await store.update(LISTINGS, [Change(row.id, clean, {"dirty": row.dirty}) for row in dirty])
    return len(dirty)


async def _discard_orphans(store: Store, unlisted: Sequence[str]) -> None:
    """An image that some URL still resolves to is kept, since a page may show that URL again."""
    for sha256, image in (await store.get(IMAGES, unlisted)).items():
        if not await store.find(RESOLUTIONS, {"sha256": sha256}, limit=1):
            await store.blobs.delete(sha256)
            await store.delete(IMAGES, {"id": sha256, "stored_at": image.stored_at})
            if not await store.count(IMAGES, {"id": sha256}):  # Else it has just been stored again.
                await store.delete(REVIEWS, {"id": sha256})


def _unannounced(row: ListingRow, read_as: float) -> Change:
    """Only over the summary that was read, or a late write would undo a newer one for good."""
    fields = {"live": row.live, "appearances": row.appearances, "changed_at": row.changed_at}
    return Change(row.id, {**fields, "announced": False}, {"changed_at": read_as})


def _record(listing: ListingRow, image: ImageRow | None) -> Record:
    if image is None:
        return Record(IMAGES_INDEXED.name, listing.id.encode(), None)
    event = IndexedImage(
        sha256=image.id,
        format=image.format,
        width=image.width,
        height=image.height,
        urls=listing.appearances.urls,
        pages=listing.appearances.pages,
        crawls=listing.appearances.crawls,
        text=listing.appearances.text,
        licences=listing.appearances.licences,
        relevance=listing.appearances.relevance,
        shapes=image.shapes,
        faces=image.faces,
        face_detector=image.face_detector,
        objects=image.objects,
        changed_at=listing.changed_at,
    )
    return encode(IMAGES_INDEXED, image.id, event)
