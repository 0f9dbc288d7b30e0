"""The store's pages, images and reviews as plain documents, and the type of each field."""

from collections.abc import AsyncIterator, Mapping
from typing import Any, Literal

from shapecrawl_control.freshness import next_visit
from shapecrawl_control.reports.ranking import MEASURES
from shapecrawl_search.model.catalogue import ListedImage, Sources, findings_of
from shapecrawl_search.model.licensing import licensing_of
from shapecrawl_search.model.query import Filters
from shapecrawl_search.retrieval.face_review import reviewed_images
from shapecrawl_store.interface import In, NotIn, Store, scan
from shapecrawl_store.private_paths import shared_urls
from shapecrawl_store.tables import PAGES, STATES, URLS, UrlRow

Document = dict[str, Any]
Records = Literal["pages", "images", "broken-links", "reviews"]
FieldType = Literal[
    "text", "texts", "integer", "number", "flag", "time", "licensing", "shapes", "faces", "objects", "boxes"
]

FIELDS: Mapping[Records, Mapping[str, FieldType]] = {
    "images": {
        "sha256": "text",
        "urls": "texts",
        "pages": "texts",
        "crawls": "texts",
        "format": "text",
        "width": "integer",
        "height": "integer",
        "size": "integer",
        "text": "text",
        "relevance": "number",
        "licences": "texts",
        "shapes": "shapes",
        "faces": "faces",
        "face_detector": "text",
        "objects": "objects",
        "licensing": "licensing",
        "licence_conflict": "flag",
        "file_licence": "text",
        "reserved": "texts",
        "first_seen": "time",
        "score": "number",
    },
    "reviews": {
        "sha256": "text",
        "urls": "texts",
        "crawls": "texts",
        "width": "integer",
        "height": "integer",
        "detector": "text",
        "right": "boxes",
        "wrong": "boxes",
        "missed": "boxes",
        "reviewed_at": "time",
    },
    "pages": {
        "url": "text",
        "crawl": "text",
        "state": "text",
        "reason": "text",
        "detail": "text",
        "http_status": "integer",
        "location": "text",
        "duplicate_of": "text",
        "title": "text",
        "keywords": "texts",
        "relevance": "number",
        "pagerank": "number",
        "hub": "number",
        "authority": "number",
        "importance": "number",
        "depth": "integer",
        "visits": "integer",
        "changes": "integer",
        "visited_at": "time",
        "next_visit": "time",
        "changes_a_day": "number",
    },
    "broken-links": {
        "url": "text",
        "crawl": "text",
        "kind": "text",
        "state": "text",
        "http_status": "integer",
        "reason": "text",
        "detail": "text",
        "leads_to": "text",
        "visited_at": "time",
        "pages": "texts",
        "seed": "flag",
    },
}


def image_document(listed: ListedImage, sources: Sources, *, full_paths: bool) -> Document:
    image = listed.image
    urls = sources.urls if full_paths else shared_urls(sources.urls, listed.appearances)
    return {
        "sha256": image.id,
        "urls": sorted(urls),
        "pages": sorted(sources.pages),
        "crawls": listed.appearances.crawls,
        "format": image.format,
        "width": image.width,
        "height": image.height,
        "size": image.size,
        "text": listed.appearances.text,
        "relevance": listed.appearances.relevance,
        **licensing_of(listed.appearances, of_file=image.licence),
        "reserved": listed.appearances.reserved,
        "first_seen": round(image.first_seen, 3),
        "shapes": [shape.model_dump(exclude={"vector"}) for shape in image.shapes],
        **findings_of(image),
    }


async def review_documents(store: Store, filters: Filters, *, full_paths: bool) -> AsyncIterator[Document]:
    async for listed, row in reviewed_images(store, filters.crawl):
        image, seen = listed.image, listed.appearances
        if filters.host in (None, *seen.hosts):
            yield {
                "sha256": image.id,
                "urls": seen.urls if full_paths else shared_urls(seen.urls, seen),
                "crawls": seen.crawls,
                "width": image.width,
                "height": image.height,
                **row.review.model_dump(mode="json"),
                "reviewed_at": row.at,
            }


async def _page_rows(store: Store, filters: Filters, unattempted: bool) -> AsyncIterator[list[UrlRow]]:
    left_out = () if unattempted else ("queued", "skipped")
    if filters.host:  # Its own index is the narrower one.
        where: dict[str, Any] = {"host": filters.host, "state": NotIn(left_out), "kind": "page"}
        where |= {"crawl": filters.crawl} if filters.crawl else {}
        async for rows in scan(store, URLS, where, 200):
            yield rows
        return
    states = In([state for state in STATES if state not in left_out])
    crawls = [(filters.crawl,)] if filters.crawl else await store.count(URLS, {}, ["crawl"])
    for (crawl,) in sorted(crawls):
        where = {"crawl": crawl, "state": states, "kind": "page"}
        async for rows in scan(store, URLS, where, 200, key="url"):
            yield rows


async def page_documents(
    store: Store, filters: Filters, *, unattempted: bool = False
) -> AsyncIterator[Document]:
    async for rows in _page_rows(store, filters, unattempted):
        pages = await store.get(PAGES, [row.id for row in rows])
        for row in rows:
            page = pages.get(row.id)
            yield {
                "url": row.url,
                "crawl": row.crawl,
                "state": row.state,
                "reason": row.reason,
                "detail": row.detail,
                "http_status": row.http_status,
                "location": row.location,
                "duplicate_of": row.duplicate_of,
                "title": page.title if page else "",
                "keywords": page.keywords if page else [],
                "relevance": page.relevance if page else None,
                **{name: getattr(row, name) if page else None for name in MEASURES},
                "importance": row.importance,
                "depth": row.depth,
                "visits": row.visits,
                "changes": row.changes,
                "visited_at": row.visited_at,
                "next_visit": next_visit(row),
                "changes_a_day": None if row.rate is None else row.rate * 86_400,
            }
