"""A crawl's best pages by each measure, as its last ranking found them."""

from typing import Any

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.interface import Above, Store
from shapecrawl_store.tables import PAGES, RANKINGS, URLS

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
