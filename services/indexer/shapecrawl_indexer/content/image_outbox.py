"""Bringing dirty listings up to date, and announcing each change on `images.indexed`.

This is where an image enters the index and leaves it. It is listed while it has a row, has not been removed,
and has a sighting or was added by hand. A listing is stored before it is announced, and is clean only after
the announcement, so a crash repeats an announcement and loses none.
"""

import math
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

from shapecrawl_indexer.content.appearances import survey
from shapecrawl_indexer.content.resolutions import Resolutions
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_schemas.images import IndexedImage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import IMAGES_INDEXED
from shapecrawl_store.interface import Above, Change, In, Store
from shapecrawl_store.listed_count import note_turning
from shapecrawl_store.private_paths import shared_urls
from shapecrawl_store.removals import removed_among
from shapecrawl_store.tables import IMAGES, LISTINGS, Appearances, ImageRow, ListingRow

BATCH = 200
OnListed = Callable[[Iterable[ImageRow]], Awaitable[None]]
"""Told of the images that are listed anew, at least once."""


async def refresh_listings(store: Store, bus: Bus, shard: Shard, grace: float, on_listed: OnListed) -> int:
    """One batch, the longest waiting first. Returns its size. An unlisted image has `grace` seconds left."""
    dirty = await store.find(LISTINGS, {"dirty": Above(0), "slot": shard}, order=["dirty"], limit=BATCH)
    if not dirty:
        return 0
    hashes = {row.id for row in dirty}
    removed = await removed_among(store, hashes)
    surveyed, now = await survey(store, hashes - removed), time.time()
    await Resolutions(store).call_placeholders(surveyed.misjudged)
    found = surveyed.appearances
    # An image's row is written after its resolution, and then the listing is marked again.
    stored = await store.count(IMAGES, {"id": In(found.keys())}, by=["id"])
    found = {sha256: found[sha256] for (sha256,) in stored}
    new = {
        row.id: _refreshed(row, found.get(row.id), now, 0 if row.id in removed else grace) for row in dirty
    }
    changed = [row for row in dirty if new[row.id].appearances != row.appearances or not row.announced]
    turning: dict[int, list[ListingRow]] = {row.slot % shard.count: [] for row in dirty}
    for row in changed:
        if new[row.id].live != row.live:
            turning[row.slot % shard.count].append(row)
    if not await note_turning(store, turning):
        return len(dirty)
    # Stored first, since a reader of the topic goes to the store for the rest.
    if await store.update(LISTINGS, [_unannounced(row, new[row.id]) for row in changed]) < len(changed):
        return len(dirty)  # A former owner is still at work. They stay dirty, and are read again.
    if any(turning.values()):
        await note_turning(store, dict.fromkeys(turning, ()))
    images = await store.get(IMAGES, [row.id for row in changed if row.id in found])
    await on_listed(images.values())
    await bus.publish([_record(new[row.id], images.get(row.id)) for row in changed])
    stamps = {row.id: new[row.id].changed_at for row in changed}
    await store.update(
        LISTINGS, [_clean(row, new[row.id], stamps.get(row.id, row.changed_at)) for row in dirty]
    )
    return len(dirty)


def _refreshed(row: ListingRow, seen: Appearances | None, now: float, grace: float) -> ListingRow:
    # Search takes the stamp for a version, so it rises even if this clock is behind the last owner's.
    stamp = max(now, row.changed_at + 0.001)
    new = replace(row, live=seen is not None, appearances=seen or Appearances(), changed_at=stamp)
    if new.live:
        return replace(new, discard_at=0, former_hosts=[], former_crawls=[])
    if row.live:
        new.former_hosts, new.former_crawls = row.appearances.hosts, row.appearances.crawls
    new.discard_at = min(now if row.no_grace else now + grace, row.discard_at or math.inf)
    return new


def _unannounced(read: ListingRow, new: ListingRow) -> Change:
    """Only over the summary that was read, or a late write would undo a newer one for good."""
    names = ("live", "appearances", "changed_at", "discard_at", "former_hosts", "former_crawls")
    fields = {name: getattr(new, name) for name in names}
    return Change(read.id, {**fields, "announced": False}, {"changed_at": read.changed_at})


def _clean(read: ListingRow, new: ListingRow, announced: float) -> Change:
    """Not if another owner has stamped it since, whose announcement may never go out."""
    fields = {"dirty": 0, "announced": True, "no_grace": False, "discard_at": new.discard_at}
    return Change(read.id, fields, {"dirty": read.dirty, "changed_at": announced})


def _record(listing: ListingRow, image: ImageRow | None) -> Record:
    if image is None:
        return Record(IMAGES_INDEXED.name, listing.id.encode(), None)
    event = IndexedImage(
        sha256=image.id,
        format=image.format,
        width=image.width,
        height=image.height,
        urls=shared_urls(listing.appearances.urls, listing.appearances),
        pages=listing.appearances.pages,
        crawls=listing.appearances.crawls,
        text=listing.appearances.text,
        licences=sorted({*listing.appearances.licences, *filter(None, [image.licence])}),
        reserved=listing.appearances.reserved,
        relevance=listing.appearances.relevance,
        shapes=image.shapes,
        faces=image.faces,
        face_detector=image.face_detector,
        objects=image.objects,
        changed_at=listing.changed_at,
    )
    return encode(IMAGES_INDEXED, image.id, event)
