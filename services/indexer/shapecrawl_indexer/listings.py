"""Bringing dirty listings up to date, and announcing each change on `images.indexed`."""

import time
from dataclasses import replace

from shapecrawl_indexer.appearances import appearances_of
from shapecrawl_runtime.bus import Bus
from shapecrawl_runtime.ownership import Shard
from shapecrawl_schemas.images import IndexedImage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import IMAGES_INDEXED
from shapecrawl_store.interface import Above, Change, Store
from shapecrawl_store.tables import IMAGES, LISTINGS, Appearances, ImageRow, ListingRow

BATCH = 200


async def refresh_listings(store: Store, bus: Bus, shard: Shard) -> int:
    """One batch, the longest waiting first. Returns its size."""
    dirty = await store.find(LISTINGS, {"dirty": Above(0), "slot": shard}, order=["dirty"], limit=BATCH)
    if not dirty:
        return 0
    found, now = await appearances_of(store, [row.id for row in dirty]), time.time()
    changed = [
        replace(row, live=row.id in found, appearances=appearances, changed_at=now)
        for row in dirty
        if (appearances := found.get(row.id, Appearances())) != row.appearances or not row.announced
    ]
    # Stored first, since a reader of the topic goes to the store for the rest.
    await store.update(LISTINGS, [_unannounced(row) for row in changed])
    images = await store.get(IMAGES, [row.id for row in changed if row.live])
    await bus.publish([_record(row, images.get(row.id)) for row in changed])
    clean = {"dirty": 0, "announced": True}
    await store.update(LISTINGS, [Change(row.id, clean, {"dirty": row.dirty}) for row in dirty])
    return len(dirty)


def _unannounced(row: ListingRow) -> Change:
    fields = {"live": row.live, "appearances": row.appearances, "changed_at": row.changed_at}
    return Change(row.id, {**fields, "announced": False})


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
        shapes=image.shapes,
        changed_at=listing.changed_at,
    )
    return encode(IMAGES_INDEXED, image.id, event)
