"""Storing what results hold: pages, sightings, images and resolutions. Every write bears repeating.

Whoever writes a sighting or a resolution then looks for the image at its other end and marks that
image's listing as dirty. So of two indexers that write the two halves at once, one sees both.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from shapecrawl_indexer.image_rows import put_image_rows
from shapecrawl_indexer.visits import MOST_HOPS
from shapecrawl_runtime.ownership import slot_of
from shapecrawl_runtime.urls import host_of
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import PageImage, ParsedPage
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.interface import Above, Change, In, Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import (
    LISTINGS,
    PAGES,
    RESOLUTIONS,
    SIGHTINGS,
    ListingRow,
    PageRow,
    ResolutionRow,
    SightingRow,
    UrlRow,
    url_id,
)

ADDED = ""
"""The crawl of a file that was added by hand."""
_BATCH = 1000


class Contents:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def put_pages(self, pages: Sequence[tuple[UrlRow, ParsedPage]]) -> None:
        if not pages:
            return
        rows = [_page_row(row, page) for row, page in pages]
        sightings = [
            _sighting(row.crawl, row.url, row.host, image, page.title, " ".join(page.keywords))
            for row, page in pages
            for image in page.images
            if not image.refusal
        ]
        await self._put_sightings(sightings)
        await self._drop_from_pages(rows)
        # Last, since the stored row is what tells which sightings to drop.
        await self._store.put(PAGES, rows)

    async def put_sitemaps(self, parts: Sequence[tuple[UrlRow, ParsedPage]]) -> None:
        """A sitemap's sighting stands beside the page's own, which usually has better words."""
        await self._put_sightings(
            [
                replace(
                    _sighting(row.crawl, page, host_of(page), image),
                    id=row.id + row_id(page, image.url),
                    visit=row.visit,
                )
                for row, part in parts
                for image in part.images
                if not image.refusal and (page := image.page or row.url)
            ]
        )
        for row, part in parts:
            if part.last and row.visits:
                await self._drop_from_sitemap(row)

    async def withdraw(self, rows: Sequence[UrlRow]) -> None:
        """What these URLs gave, since they no longer do."""
        if pages := [PageRow(row.id, row.crawl, row.url, row.host) for row in rows if row.kind == "page"]:
            await self._drop_from_pages(pages)
            await self._store.delete(PAGES, {"id": In([page.id for page in pages])})
        if images := [row.id for row in rows if row.kind == "image"]:
            await self.unresolve((await self._store.get(RESOLUTIONS, images)).values())
        for row in rows:
            if row.kind == "sitemap":
                await self._drop_from_sitemap(row)

    async def put_images(self, images: Sequence[tuple[UrlRow | None, ExtractedShapes]]) -> None:
        """An added file has no row."""
        if not images:
            return
        hashes = {image.sha256 for _, image in images}
        await self._store.insert(LISTINGS, [ListingRow(sha256, slot_of(sha256)) for sha256 in hashes])
        # What was asked for as a page was seen by whoever linked to it.
        linked = [
            _sighting(row.crawl, page, host_of(page), PageImage(url=row.url, alt=row.text))
            for row, _ in images
            if row and row.kind != "image" and (page := row.page or row.url)
        ]
        await self._store.insert(SIGHTINGS, linked)
        await self._resolve(
            [
                _resolution(row.crawl if row else ADDED, image.url, image.fetch.at, sha256=image.sha256)
                for row, image in images
            ]
        )
        # After the resolutions, so that an image being discarded for want of one is stored again.
        await put_image_rows(self._store, [image for _, image in images])
        await self._mark_dirty(hashes, announced=False)

    async def put_redirects(self, redirects: Sequence[tuple[UrlRow, str]], now: float) -> None:
        """Image URLs and their targets, which inherit their sightings."""
        await self._resolve(
            [_resolution(row.crawl, row.url, now, via=url_id(row.crawl, to)) for row, to in redirects]
        )

    async def put_unreadable(self, files: Sequence[UrlStatus]) -> None:
        await self._resolve(
            [_resolution(ADDED, file.url, file.at, problem=file.detail or file.reason) for file in files]
        )

    async def remove_host(self, host: str) -> None:
        """Its sightings and resolutions. Images that are left with no URL go when they are next listed."""
        while sightings := await self._store.find(SIGHTINGS, {"host": host}, limit=_BATCH):
            await self._unsight(sightings)
        while resolutions := await self._store.find(RESOLUTIONS, {"host": host}, limit=_BATCH):
            await self.unresolve(resolutions)

    async def _unsight(self, sightings: Collection[SightingRow]) -> None:
        shown = {sighting.resolution for sighting in sightings}
        await self._touch(shown)
        await self._store.delete(SIGHTINGS, {"id": In([sighting.id for sighting in sightings])})
        await self._touch(shown)

    async def _drop_from_sitemap(self, sitemap: UrlRow) -> None:
        """The sightings that its current visit did not tell of. Their ids begin with its own."""
        after = sitemap.id
        while True:
            found = await self._store.find(SIGHTINGS, {"id": Above(after)}, order=["id"], limit=_BATCH)
            own = [sighting for sighting in found if sighting.id.startswith(sitemap.id)]
            await self._unsight([sighting for sighting in own if sighting.visit != sitemap.visit])
            if len(own) < _BATCH:
                return
            after = own[-1].id

    async def unresolve(self, rows: Collection[ResolutionRow]) -> None:
        former = await self._images_of(rows)
        await self._mark_dirty(former)
        await self._store.delete(RESOLUTIONS, {"id": In([row.id for row in rows])})
        await self._mark_dirty(former)

    async def _put_sightings(self, sightings: Sequence[SightingRow]) -> None:
        await self._store.put(SIGHTINGS, sightings)
        await self._touch({sighting.resolution for sighting in sightings})

    async def _drop_from_pages(self, rows: Sequence[PageRow]) -> None:
        before = await self._store.get(PAGES, [row.id for row in rows])
        dropped = [
            (row, url)
            for row in rows
            if (old := before.get(row.id))
            for url in {*old.images, *old.links} - {*row.images, *row.links}
        ]
        if dropped:
            ids = [row_id(row.crawl, row.url, url) for row, url in dropped]
            await self._store.delete(SIGHTINGS, {"id": In(ids)})
            await self._touch({url_id(row.crawl, url) for row, url in dropped})

    async def _resolve(self, rows: Sequence[ResolutionRow]) -> None:
        if not rows:
            return
        before = await self._store.get(RESOLUTIONS, [row.id for row in rows])
        # A replay must not undo what a later fetch or `add` found.
        newest = {row.id: row for row in sorted([*before.values(), *rows], key=lambda row: row.at)}
        former = await self._images_of(before.values())
        # Also before the write, after which a crash would leave no trace of the former images.
        await self._mark_dirty(former)
        await self._store.put(RESOLUTIONS, list(newest.values()))
        redirects = [row for row in newest.values() if row.via]
        await self._mark_dirty(former | await self._images_of(redirects))

    async def _touch(self, resolution_ids: Collection[str]) -> None:
        found = await self._store.get(RESOLUTIONS, resolution_ids)
        await self._mark_dirty(await self._images_of(found.values()))

    async def _images_of(self, resolutions: Collection[ResolutionRow]) -> set[str]:
        hashes = set()
        for _ in range(MOST_HOPS + 1):
            hashes |= {row.sha256 for row in resolutions if row.sha256}
            if not (onward := {row.via for row in resolutions if row.via}):
                break
            resolutions = (await self._store.get(RESOLUTIONS, onward)).values()
        return hashes

    async def _mark_dirty(self, hashes: Collection[str], **fields: bool) -> None:
        mark = {"dirty": time.time_ns(), **fields}
        await self._store.update(LISTINGS, [Change(sha256, mark) for sha256 in hashes])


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
    )


def _sighting(
    crawl: str, page: str, host: str, image: PageImage, page_title: str = "", keywords: str = ""
) -> SightingRow:
    return SightingRow(
        row_id(crawl, page, image.url),
        crawl,
        page,
        host,
        image.url,
        url_id(crawl, image.url),
        alt=image.alt,
        caption=image.caption,
        title=image.title,
        nearby=image.nearby,
        page_title=page_title,
        keywords=keywords,
        licence=image.licence or "",
        relevance=image.relevance,
    )


def _resolution(crawl: str, url: str, at: float, **end: str) -> ResolutionRow:
    return ResolutionRow(url_id(crawl, url), crawl, url, host_of(url), at=at, **end)
