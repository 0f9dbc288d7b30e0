"""The images that search lists, and where each was seen."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass, field

from shapecrawl_store.interface import In, Store, scan
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import (
    IMAGES,
    LISTINGS,
    RESOLUTIONS,
    SIGHTINGS,
    Appearances,
    ImageRow,
    ListingRow,
)

_BATCH_ROWS = 2000


@dataclass(frozen=True)
class ListedImage:
    image: ImageRow
    appearances: Appearances


@dataclass
class Sources:
    """Every address of an image and every page that shows it. `Appearances` holds only a few."""

    urls: set[str] = field(default_factory=set)
    pages: set[str] = field(default_factory=set)


async def listed_images(store: Store) -> AsyncIterator[list[ListedImage]]:
    async for listings in scan(store, LISTINGS, size=200):
        yield await _with_images(store, listings)


async def look_up(store: Store, hashes: Collection[str]) -> dict[str, ListedImage]:
    """Those of these images that are still listed."""
    listings = await store.get(LISTINGS, hashes)
    return {listed.image.id: listed for listed in await _with_images(store, listings.values())}


async def count_listed(store: Store) -> int:
    return sum((await store.count(LISTINGS, {"live": True})).values())


async def sources_of(store: Store, hashes: Sequence[str]) -> dict[str, Sources]:
    sources: dict[str, Sources] = defaultdict(Sources)
    image_of: dict[str, str] = {}
    url_of: dict[str, str] = {}
    # A URL that no page shows any longer is left out, as it is from `Appearances`.
    in_use: set[str] = set()
    resolutions = [row async for row in _rows_with(store, RESOLUTIONS, "sha256", hashes)]
    while resolutions:
        for row in resolutions:
            image_of[row.id] = image_of.get(row.via) or row.sha256
            url_of[row.id] = row.url
            in_use.add(row.via if row.crawl else row.id)
        redirects = _rows_with(store, RESOLUTIONS, "via", [row.id for row in resolutions])
        resolutions = [row async for row in redirects if row.id not in image_of]
    async for sighting in _rows_with(store, SIGHTINGS, "resolution", list(image_of)):
        sources[image_of[sighting.resolution]].pages.add(sighting.page)
        in_use.add(sighting.resolution)
    for resolution in in_use & url_of.keys():
        sources[image_of[resolution]].urls.add(url_of[resolution])
    return sources


async def _with_images(store: Store, listings: Collection[ListingRow]) -> list[ListedImage]:
    live = [listing for listing in listings if listing.live]
    images = await store.get(IMAGES, [listing.id for listing in live])
    return [ListedImage(images[listing.id], listing.appearances) for listing in live if listing.id in images]


async def _rows_with(store: Store, table: Table[R], name: str, values: Sequence[str]) -> AsyncIterator[R]:
    """One query for most batches. Paging over many values would sort all their rows for each page."""
    if len(values) == 1:
        async for rows in scan(store, table, {name: values[0]}, _BATCH_ROWS):
            for row in rows:
                yield row
    elif len(rows := await store.find(table, {name: In(values)}, limit=_BATCH_ROWS)) < _BATCH_ROWS:
        for row in rows:
            yield row
    else:
        for half in (values[: len(values) // 2], values[len(values) // 2 :]):
            async for row in _rows_with(store, table, name, half):
                yield row
