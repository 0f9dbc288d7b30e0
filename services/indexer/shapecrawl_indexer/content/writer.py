"""Storing what results hold, and withdrawing what they no longer do. Every write bears repeating."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from shapecrawl_indexer.content import sightings
from shapecrawl_indexer.content.image_rows import JudgedImage, put_image_rows
from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.content.resolutions import ADDED, Resolutions
from shapecrawl_indexer.content.sightings import Sightings
from shapecrawl_indexer.content.spellings import respelt_on, written_on
from shapecrawl_indexer.watches import news
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import OFF_TOPIC, PageImage, ParsedPage
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.interface import Change, In, Store
from shapecrawl_store.tables import (
    LISTINGS,
    PAGES,
    RESOLUTIONS,
    SIGHTINGS,
    ListingRow,
    PageRow,
    ResolutionRow,
    UrlRow,
    url_id,
)
from shapecrawl_web.urls import host_of
from shapecrawl_web.usage import reservations

PageResults = Sequence[tuple[UrlRow, ParsedPage]]


class Contents:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sightings = Sightings(store)
        self._resolutions = Resolutions(store)

    async def put_pages(self, pages: PageResults, stored: dict[str, PageRow]) -> list[PageRow]:
        """`stored` has the rows of those that were read before. Returns their new rows."""
        if not pages:
            return []
        await self._sightings.put(
            [
                sightings.on_page(row, page, one)
                for row, page in pages
                for one in page.images
                if not one.refusal
            ]
        )
        await self._obey_opt_outs(pages, stored)
        rows = {row.id: _page_row(row, page) for row, page in pages}
        await self._sightings.drop(
            [
                (row, url)
                for row, _ in pages
                if row.id in stored
                for url in _named_by(stored[row.id]) - _named_by(rows[row.id])
            ]
        )
        for key in rows.keys() & stored.keys():
            await self._sightings.drop_fallbacks(stored[key], rows[key].alternatives)
        # Last, since the stored row is what tells which sightings to drop.
        await self._store.put(PAGES, list(rows.values()))
        return list(rows.values())

    async def put_pages_in_doubt(self, pages: PageResults, stored: dict[str, PageRow]) -> list[PageRow]:
        """The stored page stands. Only its further images and its opt-outs take effect."""
        await self._obey_opt_outs(pages, stored)
        rows = []
        for row, page in pages:
            old = stored[row.id]
            images = [url for url in old.images if url not in _opted_out(page)]
            further = [one for one in page.images if not one.refusal and one.url not in old.images]
            new = replace(old, images=images, provisional=[image.url for image in further])
            new.alternatives = {url: old.alternatives[url] for url in images if url in old.alternatives}
            new.alternatives |= _alternatives(further)
            new.written = respelt_on(new, page)
            await self._sightings.put([sightings.on_page(row, page, image) for image in further])
            await self._sightings.drop_fallbacks(old, new.alternatives)
            await self._sightings.drop([(row, url) for url in _named_by(old) - _named_by(new)])
            await self._store.put(PAGES, [new])
            rows.append(new)
        return rows

    async def put_spellings(self, stored: PageRow, page: ParsedPage) -> None:
        """After the URLs' rows have them, since the stored page is what tells that a spelling is new."""
        await self._store.update(PAGES, [Change(stored.id, {"written": respelt_on(stored, page)})])

    async def put_sitemaps(self, parts: PageResults) -> None:
        await self._sightings.put(
            [
                sightings.in_sitemap(row, image)
                for row, part in parts
                for image in part.images
                if not image.refusal
            ]
        )

    async def sitemap_drops_images(self, sitemap: UrlRow) -> bool:
        """Once all the parts of its current visit have been put."""
        async with contextlib.aclosing(self._sightings.left_out_of(sitemap)) as batches:
            return await anext(batches, None) is not None

    async def withdraw(self, rows: Sequence[UrlRow], *, grace: bool) -> None:
        """What these URLs gave. Of a sitemap, what its current visit has not given again."""
        marks = Marks(self._store, grace)
        seen = Sightings(self._store, marks)
        pages = await self._store.get(PAGES, [row.id for row in rows if row.kind == "page"])
        if pages:
            await seen.drop(
                [(row, url) for row in rows if row.id in pages for url in _named_by(pages[row.id])]
            )
            for page in pages.values():
                await seen.drop_fallbacks(page, {})
            await self._store.delete(PAGES, {"id": In(pages.keys())})
        images = await self._store.get(RESOLUTIONS, [row.id for row in rows if row.kind == "image"])
        await Resolutions(self._store, marks).delete(images.values())
        for row in rows:
            if row.kind == "sitemap":
                async for left_out in seen.left_out_of(row):
                    await seen.delete(left_out)

    async def put_images(self, images: Sequence[tuple[UrlRow | None, ExtractedShapes]]) -> None:
        """An added file has no row."""
        if not images:
            return
        hashes = {image.sha256 for _, image in images}
        await self._store.insert(LISTINGS, [ListingRow(sha256, slot_of(sha256)) for sha256 in hashes])
        linked = [row for row, _ in images if row and row.kind != "image"]
        reserved = await self._sightings.reserved_by_pages(linked)
        await self._store.insert(SIGHTINGS, [sightings.by_link(row, reserved.get(row.id)) for row in linked])
        resolutions = [_resolved(row, image) for row, image in images]
        async with news.of_resolutions(self._store, resolutions):
            await self._resolutions.put(resolutions)
            # After the resolutions, so that an image being discarded for want of one is stored again.
            await put_image_rows(self._store, [image for _, image in images])
            await Marks(self._store).dirty(hashes, announced=False)

    async def put_redirects(self, redirects: Sequence[tuple[UrlRow, str]], now: float) -> None:
        """Image URLs and their targets, which inherit their sightings."""
        rows = [_resolution(row, row.url, now, via=url_id(row.crawl, to)) for row, to in redirects]
        async with news.of_resolutions(self._store, rows):
            await self._resolutions.put(rows)

    async def put_unreadable(self, files: Sequence[UrlStatus]) -> None:
        await self._resolutions.put(
            [_resolution(None, file.url, file.at, problem=file.detail or file.reason) for file in files]
        )

    async def _obey_opt_outs(self, pages: PageResults, stored: dict[str, PageRow]) -> None:
        seen = Sightings(self._store, Marks(self._store, grace=False))
        for row, page in pages:
            if row.id in stored and (refused := _opted_out(page)):
                old = stored[row.id]
                kept = {url: others for url, others in old.alternatives.items() if url not in refused}
                await seen.drop_fallbacks(old, kept)
                await seen.drop([(row, url) for url in refused])


def _opted_out(page: ParsedPage) -> set[str]:
    return {image.url for image in page.images if image.refusal not in (None, "", OFF_TOPIC)}


def _named_by(page: PageRow) -> set[str]:
    """Links too, since one may have led to an image."""
    return {*page.images, *page.provisional, *page.links}


def _page_row(row: UrlRow, page: ParsedPage) -> PageRow:
    return PageRow(
        row.id,
        row.crawl,
        row.url,
        row.host,
        title=page.title,
        text=page.text,
        keywords=page.keywords,
        relevance=page.relevance,
        links=[link.url for link in page.links if not link.refusal],
        images=[image.url for image in page.images if not image.refusal],
        matches=page.matches,
        at=page.fetch.at,
        alternatives=_alternatives(page.images),
        written=written_on(page),
        reserved=" ".join(page.reserved or ()),
    )


def _resolved(row: UrlRow | None, image: ExtractedShapes) -> ResolutionRow:
    resolution = _resolution(row, image.url, image.fetch.at, sha256=image.sha256, path=image.path)
    resolution.caption = "" if row else image.text
    resolution.reserved = reservations(image.fetch.directives) or None
    resolution.score = image.score if isinstance(image, JudgedImage) else None
    return resolution


def _alternatives(images: Sequence[PageImage]) -> dict[str, list[str]]:
    return {image.url: image.alternatives for image in images if image.alternatives and not image.refusal}


def _resolution(row: UrlRow | None, url: str, at: float, **end: str) -> ResolutionRow:
    crawl, unshown = (row.crawl, row.unshown) if row else (ADDED, False)
    return ResolutionRow(
        url_id(crawl, url),
        crawl,
        url,
        host_of(url),
        at=at,
        unshown=unshown,
        placeholder=False,
        reserved=None,
        since=0,
        score=None,
        **end,
    )
