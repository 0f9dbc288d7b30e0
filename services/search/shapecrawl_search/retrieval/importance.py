"""Reading what the last ranking found, and ordering images by it."""

from collections.abc import Collection
from typing import Any

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.interface import Above, Store
from shapecrawl_store.tables import LISTINGS, PAGES, RANKINGS, URLS, url_id

MEASURES = {"pagerank": "top_pages", "hub": "hubs", "authority": "authorities"}
# What is left of a score that tends to 0.
_NEGLIGIBLE = 1e-9


async def ranking_document(store: Store, crawl: str, top: int) -> dict[str, Any]:
    ranking = (await store.get(RANKINGS, [crawl])).get(crawl)
    if ranking is None or ranking.problem:
        cause = ranking.problem if ranking else "it was deleted"
        raise ShapecrawlError(f"The crawl {crawl} could not be ranked: {cause}.")
    document: dict[str, Any] = {"crawl": crawl, "pages": ranking.pages, "links": ranking.links}
    for measure, name in MEASURES.items():
        where = {"crawl": crawl, "state": "fetched", "kind": "page", measure: Above(_NEGLIGIBLE)}
        rows = await store.find(URLS, where, order=[f"-{measure}", "url"], limit=top)
        titles = {key: page.title for key, page in (await store.get(PAGES, [row.id for row in rows])).items()}
        document[name] = [
            {"url": row.url, "title": titles.get(row.id, ""), "score": getattr(row, measure)} for row in rows
        ]
    return document


async def any_ranked(store: Store) -> bool:
    return bool(await store.find(RANKINGS, {"ranked_at": Above(0)}, limit=1))


async def importance_of(store: Store, hashes: Collection[str]) -> dict[str, float]:
    """For each image the highest of its URLs, in any crawl. One that was never ranked has 1."""
    ids = {
        sha256: [url_id(crawl, url) for crawl in row.appearances.crawls for url in row.appearances.urls]
        for sha256, row in (await store.get(LISTINGS, hashes)).items()
    }
    rows = await store.get(URLS, [key for keys in ids.values() for key in keys])
    return {
        sha256: max((rows[key].importance for key in ids.get(sha256, ()) if key in rows), default=1)
        for sha256 in hashes
    }
