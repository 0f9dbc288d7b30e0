"""The images that may pass an export's filters, found without reading all the others.

They come in the order of their hashes, and still have to be held against the filters.
"""

import math
from collections.abc import AsyncIterator, Collection

from shapecrawl_search.model.catalogue import ListedImage, listed_images, look_up
from shapecrawl_search.model.query import Filters
from shapecrawl_store.interface import Above, Between, Store, scan, scan_by
from shapecrawl_store.tables import IMAGES, RESOLUTIONS, SIGHTINGS

MOST_GATHERED = 500_000
"""Hashes that are held in memory. A filter that lets more through is held against every image."""

_BATCH = 200


async def candidates(
    store: Store, filters: Filters, among: Collection[str] | None = None
) -> AsyncIterator[list[ListedImage]]:
    """`among` are the hashes that the search indexes find for it."""
    if among is None and filters.host:
        among = await _gathered(_on_host(store, filters.host))
    if among is None and not filters.crawl and (filters.since, filters.before) != (None, None):
        among = await _gathered(_first_seen(store, filters.since, filters.before))
    if among is not None:
        ordered = sorted(among)
        for start in range(0, len(ordered), _BATCH):
            yield await _listed(store, ordered[start : start + _BATCH])
    elif filters.crawl:
        async for hashes in _in_crawl(store, filters.crawl):
            yield await _listed(store, hashes)
    else:
        async for batch in listed_images(store):
            yield batch


async def _listed(store: Store, hashes: Collection[str]) -> list[ListedImage]:
    found = await look_up(store, hashes)
    return [found[sha256] for sha256 in sorted(found)]


async def _gathered(batches: AsyncIterator[set[str]]) -> set[str] | None:
    hashes: set[str] = set()
    async for batch in batches:
        hashes |= batch
        if len(hashes) > MOST_GATHERED:
            return None
    return hashes - {""}


async def _in_crawl(store: Store, crawl: str) -> AsyncIterator[set[str]]:
    after = ""
    while rows := await store.find(
        RESOLUTIONS, {"crawl": crawl, "sha256": Above(after)}, order=["sha256"], limit=_BATCH
    ):
        yield {row.sha256 for row in rows}
        after = rows[-1].sha256


async def _on_host(store: Store, host: str) -> AsyncIterator[set[str]]:
    """Those that it serves or redirects to, and those that its pages show."""
    async for resolutions in scan(store, RESOLUTIONS, {"host": host}):
        yield {row.sha256 for row in resolutions} | await _ends(store, {row.via for row in resolutions})
    async for sightings in scan(store, SIGHTINGS, {"host": host}):
        yield await _ends(store, {row.resolution for row in sightings})


async def _ends(store: Store, resolutions: set[str]) -> set[str]:
    hashes, followed = set(), {""}
    while resolutions := resolutions - followed:
        followed |= resolutions
        rows = (await store.get(RESOLUTIONS, resolutions)).values()
        hashes |= {row.sha256 for row in rows}
        resolutions = {row.via for row in rows}
    return hashes


async def _first_seen(store: Store, since: float | None, before: float | None) -> AsyncIterator[set[str]]:
    span = Between(math.nextafter(since or 0, -math.inf), math.inf if before is None else before)
    async for images in scan_by(store, IMAGES, "first_seen", span, size=_BATCH):
        yield {image.id for image in images}
