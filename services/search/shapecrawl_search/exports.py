"""The store's pages and images as plain documents, streamed a batch at a time."""

from collections.abc import AsyncIterator
from typing import Any

from shapecrawl_search.catalogue import listed_images, sources_of
from shapecrawl_search.ranks import MEASURES
from shapecrawl_store.interface import NotIn, Store, scan
from shapecrawl_store.outlook import next_visit
from shapecrawl_store.tables import PAGES, URLS

Document = dict[str, Any]


async def image_documents(store: Store) -> AsyncIterator[Document]:
    async for batch in listed_images(store):
        sources = await sources_of(store, [listed.image.id for listed in batch])
        for listed in batch:
            image = listed.image
            yield {
                "sha256": image.id,
                "urls": sorted(sources[image.id].urls),
                "pages": sorted(sources[image.id].pages),
                "crawls": listed.appearances.crawls,
                "format": image.format,
                "width": image.width,
                "height": image.height,
                "size": image.size,
                "text": listed.appearances.text,
                "relevance": listed.appearances.relevance,
                "licences": listed.appearances.licences,
                "shapes": [shape.model_dump(exclude={"vector"}) for shape in image.shapes],
            }


async def page_documents(store: Store, *, unattempted: bool = False) -> AsyncIterator[Document]:
    where: dict[str, Any] = {"kind": "page"}
    if not unattempted:
        where["state"] = NotIn(["queued", "skipped"])
    async for rows in scan(store, URLS, where, size=200):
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
