"""Reading the images that search lists, where each was seen, and the newest images and pages.

A listing is an image's index entry, a sighting links a page to an image URL, and a resolution maps
that URL to the hash of its content.
"""

import math
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from shapecrawl_schemas.detections import Face, FoundObject
from shapecrawl_schemas.urls import ListRow
from shapecrawl_store.interface import AtMost, In, Store, Where, scan
from shapecrawl_store.listed_count import count_listed
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import (
    IMAGES,
    LISTINGS,
    PAGES,
    RESOLUTIONS,
    SIGHTINGS,
    Appearances,
    ImageRow,
    ListingRow,
    PageRow,
)

_BATCH_ROWS = 2000
_QUICKLY_READ = 1000


@dataclass(frozen=True)
class ListedImage:
    image: ImageRow
    appearances: Appearances


@dataclass
class Sources:
    """Every address of an image and every page that shows it. `Appearances` holds only a few."""

    urls: set[str] = field(default_factory=set)
    pages: set[str] = field(default_factory=set)
    rows: list[tuple[str, ListRow]] = field(default_factory=list)
    """Those of imported lists that name it, each with its crawl."""


async def listed_images(store: Store) -> AsyncIterator[list[ListedImage]]:
    async for listings in scan(store, LISTINGS, size=200):
        yield await _with_images(store, listings)


async def is_large(store: Store) -> bool:
    """Whether reading every image would take more than a moment."""
    return await count_listed(store) >= _QUICKLY_READ


async def look_up(store: Store, hashes: Collection[str]) -> dict[str, ListedImage]:
    """Those of these images that are still listed."""
    listings = await store.get(LISTINGS, hashes)
    return {listed.image.id: listed for listed in await _with_images(store, listings.values())}


async def sources_of(store: Store, hashes: Sequence[str]) -> dict[str, Sources]:
    sources: dict[str, Sources] = defaultdict(Sources)
    image_of: dict[str, str] = {}
    url_of: dict[str, str] = {}
    # A URL that no page shows any longer is left out, as it is from `Appearances`.
    in_use: set[str] = set()
    resolutions = [row async for row in rows_with(store, RESOLUTIONS, "sha256", hashes)]
    while resolutions:
        for row in resolutions:
            image_of[row.id] = image_of.get(row.via) or row.sha256
            url_of[row.id] = row.url
            in_use.add(row.via if row.crawl else row.id)
        redirects = rows_with(store, RESOLUTIONS, "via", [row.id for row in resolutions])
        resolutions = [row async for row in redirects if row.id not in image_of]
    async for sighting in rows_with(store, SIGHTINGS, "resolution", list(image_of)):
        if sighting.listed:
            sources[image_of[sighting.resolution]].rows.append((sighting.crawl, sighting.listed))
        else:
            sources[image_of[sighting.resolution]].pages.add(sighting.page)
        in_use.add(sighting.resolution)
    for resolution in in_use & url_of.keys():
        sources[image_of[resolution]].urls.add(url_of[resolution])
    return sources


async def _with_images(store: Store, listings: Collection[ListingRow]) -> list[ListedImage]:
    live = [listing for listing in listings if listing.live]
    images = await store.get(IMAGES, [listing.id for listing in live])
    return [ListedImage(images[listing.id], listing.appearances) for listing in live if listing.id in images]


async def rows_with(store: Store, table: Table[R], name: str, values: Sequence[str]) -> AsyncIterator[R]:
    """One query for most batches. Paging over many values would sort all their rows for each page."""
    if len(rows := await store.find(table, {name: In(values)}, limit=_BATCH_ROWS)) < _BATCH_ROWS:
        for row in rows:
            yield row
    elif len(values) == 1:
        # The index has a URL's sightings in the order of their ids only within each facet.
        where, by = {name: values[0]}, ["facet"] if "facet" in table.types else []
        for group in await store.count(table, where, by):
            async for rows in scan(store, table, where | dict(zip(by, group, strict=True)), _BATCH_ROWS):
                for row in rows:
                    yield row
    else:
        for half in (values[: len(values) // 2], values[len(values) // 2 :]):
            async for row in rows_with(store, table, name, half):
                yield row


class _Examined(Protocol):
    @property
    def faces(self) -> Sequence[Face]: ...

    @property
    def face_detector(self) -> str | None: ...

    @property
    def objects(self) -> Sequence[FoundObject]: ...


def findings_of(image: _Examined) -> dict[str, Any]:
    return {
        "faces": [{"box": list(face.box), "score": face.score} for face in image.faces],
        "face_detector": image.face_detector,
        "objects": [found.model_dump(mode="json") for found in image.objects],
    }


class Cursor(NamedTuple):
    """The first row of the next page."""

    at: float
    id: str


async def newest_images(
    store: Store, crawl: str | None, start: Cursor | None, limit: int, *, by_url: bool = False
) -> tuple[list[ListedImage], Cursor | None]:
    """A crawl's images go by their URLs, so a page may be short, and one with two URLs may come again.

    `by_url` is for a store that shows only some crawls, where few of the newest listings may be theirs.
    """
    if crawl or by_url:
        where = {"crawl": crawl} if crawl else {}
        resolutions, further = await newest(store, RESOLUTIONS, where, "at", start, limit)
        hashes = list(dict.fromkeys(row.sha256 for row in resolutions))
    else:
        listings, further = await newest(store, LISTINGS, {"live": True}, "changed_at", start, limit)
        hashes = [row.id for row in listings]
    listed = await look_up(store, hashes)
    return [listed[sha256] for sha256 in hashes if sha256 in listed], further


async def newest_pages(
    store: Store, crawl: str, matching: bool, start: Cursor | None, limit: int
) -> tuple[list[PageRow], Cursor | None]:
    where = {"crawl": crawl, "matches": True} if matching else {"crawl": crawl}
    return await newest(store, PAGES, where, "at", start, limit)


async def newest(
    store: Store, table: Table[R], where: Where, stamp: str, start: Cursor | None, limit: int
) -> tuple[list[R], Cursor | None]:
    order = [f"-{stamp}", "-id"]
    rows: list[R] = []
    if start:
        tied = {**where, stamp: start.at, "id": AtMost(start.id)}
        rows = await store.find(table, tied, order=order, limit=limit + 1)
        where = {**where, stamp: AtMost(math.nextafter(start.at, -math.inf))}
    rows += await store.find(table, where, order=order, limit=limit + 1 - len(rows))
    return rows[:limit], Cursor(getattr(rows[limit], stamp), rows[limit].id) if len(rows) > limit else None
