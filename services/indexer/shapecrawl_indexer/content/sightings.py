"""Storing which page shows which image URL, and with which words. Every write bears repeating."""

from collections.abc import AsyncGenerator, Collection, Mapping, Sequence

from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.watches import news
from shapecrawl_schemas.pages import PageImage, ParsedPage
from shapecrawl_store.interface import Above, In, Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import (
    PAGES,
    SIGHTINGS,
    PageRow,
    SightingRow,
    UrlRow,
    facet_of,
    fallback_id,
    url_id,
)
from shapecrawl_store.tables.styles import StyledRow
from shapecrawl_web.urls import host_of

_BATCH = 1000


class Sightings:
    def __init__(self, store: Store, marks: Marks | None = None) -> None:
        self._store = store
        self._marks = marks or Marks(store)

    async def put(self, sightings: Sequence[SightingRow]) -> None:
        async with news.of_sightings(self._store, sightings):
            await self._store.put(SIGHTINGS, sightings)
            await self._marks.shown({sighting.resolution for sighting in sightings})

    async def delete(self, sightings: Collection[SightingRow]) -> None:
        if sightings:
            shown = {sighting.resolution for sighting in sightings}
            await self._marks.no_longer_shown(shown)
            await self._store.delete(SIGHTINGS, {"id": In([sighting.id for sighting in sightings])})
            await self._marks.no_longer_shown(shown)

    async def drop(self, dropped: Collection[tuple[UrlRow, str]]) -> None:
        """Pages, each with a URL that its stored row names. A repeat finds them by that row again."""
        if dropped:
            ids = [row_id(row.crawl, row.url, url) for row, url in dropped]
            await self._store.delete(SIGHTINGS, {"id": In(ids)})
            await self._marks.no_longer_shown({url_id(row.crawl, url) for row, url in dropped})

    async def reserved_by_pages(self, rows: Sequence[UrlRow]) -> dict[str, list[str]]:
        """By id, for the URLs whose first page refuses some use."""
        pages = {row.id: url_id(row.crawl, row.page) for row in rows if row.page}
        if not pages:
            return {}
        # Counting spares reading the pages' text.
        found = await self._store.count(PAGES, {"id": In(set(pages.values()))}, by=["id", "reserved"])
        words = dict(found.keys())
        reserved = {row: words[page].split() for row, page in pages.items() if words.get(page)}
        # A sitemap names an image before its page is read.
        if listed := [row.id for row in rows if row.kind == "image" and pages.get(row.id) not in words]:
            seen = await self._store.find(SIGHTINGS, {"resolution": In(listed)}, limit=_BATCH)
            reserved |= {one.resolution: one.reserved for one in seen if one.reserved}
        return reserved

    async def drop_fallbacks(self, old: PageRow, kept: Mapping[str, Sequence[str]]) -> None:
        """Of the alternatives that the stored page names, those that are not kept."""
        ids = [
            fallback_id(old, url, other)
            for url, others in old.alternatives.items()
            for other in others
            if other not in kept.get(url, ())
        ]
        if ids:
            await self.delete((await self._store.get(SIGHTINGS, ids)).values())

    async def left_out_of(self, sitemap: UrlRow) -> AsyncGenerator[list[SightingRow]]:
        """The sitemap's sightings that its current visit did not tell of. Their ids begin with its own."""
        after = sitemap.id
        while True:
            found = await self._store.find(SIGHTINGS, {"id": Above(after)}, order=["id"], limit=_BATCH)
            own = [sighting for sighting in found if sighting.id.startswith(sitemap.id)]
            if left_out := [sighting for sighting in own if sighting.visit != sitemap.visit]:
                yield left_out
            if len(own) < _BATCH:
                return
            after = own[-1].id


def on_page(row: UrlRow, page: ParsedPage, image: PageImage) -> SightingRow:
    sighting = _sighting(row_id(row.crawl, row.url, image.url), row.crawl, row.url, row.host, image)
    sighting.page_title, sighting.keywords = page.title, " ".join(page.keywords)
    sighting.one_of_several = bool(image.alternatives)
    return sighting


def in_sitemap(row: UrlRow, image: PageImage) -> SightingRow:
    """It stands beside the page's own sighting, which usually has better words."""
    page = image.page or row.url
    sighting = _sighting(row.id + row_id(page, image.url), row.crawl, page, host_of(page), image)
    sighting.visit = row.visit
    return sighting


def by_sheet(page: StyledRow, url: str) -> SightingRow:
    """It stands beside the page's own sighting, if the page also shows the image by itself."""
    image = PageImage(url=url, relevance=page.relevance, reserved=page.reserved, licence=page.licence)
    sighting = _sighting(row_id("sheet", page.id, url), page.crawl, page.url, page.host, image)
    sighting.page_title, sighting.keywords = page.title, page.keywords
    return sighting


def by_link(row: UrlRow, reserved: list[str] | None) -> SightingRow:
    """What was asked for as a page, and is an image, was seen by whoever linked to it."""
    page, image = row.page or row.url, PageImage(url=row.url, alt=row.text, reserved=reserved)
    return _sighting(row_id(row.crawl, page, row.url), row.crawl, page, host_of(page), image)


def _sighting(sighting_id: str, crawl: str, page: str, host: str, image: PageImage) -> SightingRow:
    sighting = SightingRow(
        sighting_id,
        crawl,
        page,
        host,
        image.url,
        url_id(crawl, image.url),
        alt=image.alt,
        caption=image.caption,
        title=image.title,
        nearby=image.nearby,
        licence=image.licence or "",
        relevance=image.relevance,
        reserved=image.reserved,
    )
    sighting.facet = facet_of(sighting)
    return sighting
