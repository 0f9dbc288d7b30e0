"""The links and image URLs that lead nowhere, with the pages that hold them, and the dead seeds.

Memory grows with one crawl's broken links and redirects, not with its pages.
"""

import math
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from itertools import chain
from typing import Any

from shapecrawl_control.crawls import stored_crawls
from shapecrawl_control.explain_words import as_gone
from shapecrawl_store.interface import Between, In, Store, scan, scan_by
from shapecrawl_store.tables import PAGES, STATES, URLS, UrlRow
from shapecrawl_web.urls import canonical_link


async def broken_link_documents(store: Store, of_crawl: str | None = None) -> AsyncIterator[dict[str, Any]]:
    for crawl in [of_crawl] if of_crawl else await stored_crawls(store):
        broken = await _broken(store, crawl)
        if not broken:
            continue
        holders = await _holders(store, crawl, broken)
        seeds = await _seeds(store, crawl, broken)
        for url in sorted(holders.keys() | seeds):
            end = broken[url]
            yield {
                "url": url,
                "crawl": crawl,
                "kind": end.kind,
                "state": end.state,
                "http_status": end.http_status,
                "reason": end.reason,
                "detail": end.detail,
                "leads_to": end.url if end.url != url else None,
                "visited_at": end.visited_at,
                "pages": sorted(holders.get(url, ())),
                "seed": url in seeds,
            }


async def _broken(store: Store, crawl: str) -> dict[str, UrlRow]:
    """Each URL with the row where it comes to nothing: its own, or the one that its redirects end at."""
    broken: dict[str, UrlRow] = {}
    for state in ("gone", "failed"):
        async for rows in scan(store, URLS, {"crawl": crawl, "state": state}, key="url"):
            broken |= {row.url: row for row in rows if _counts(row)}
    placeholders = {"crawl": crawl, "state": In(STATES), "placeholder": True}
    async for rows in scan(store, URLS, placeholders, key="url"):
        broken |= {row.url: as_gone(row) for row in rows if _counts(row)}
    sources: defaultdict[str, list[str]] = defaultdict(list)
    async for rows in scan(store, URLS, {"crawl": crawl, "state": "redirected"}, key="url"):
        for row in rows:
            if row.location and not row.unshown and (target := canonical_link(row.location)):
                # A target whose canonical form is its source was fetched as written.
                sources[row.location if target == row.url else target].append(row.url)
    ends = list(broken)
    while ends:
        end = ends.pop()
        for url in sources.pop(end, ()):
            broken[url] = broken[end]
            ends.append(url)
    return broken


def _counts(row: UrlRow) -> bool:
    """A sitemap that is missing from its usual place is no broken link."""
    return not row.unshown and (row.kind != "sitemap" or row.seed)


async def _seeds(store: Store, crawl: str, broken: Mapping[str, UrlRow]) -> set[str]:
    """The broken ones. The target of a seed's redirect is a seed too, but nobody gave it."""
    where = {"crawl": crawl, "seed": True, "hops": 0, "state": In(["gone", "failed", "redirected"])}
    return {row.url async for rows in scan(store, URLS, where) for row in rows if row.url in broken}


async def _holders(store: Store, crawl: str, broken: Mapping[str, UrlRow]) -> dict[str, set[str]]:
    holders: defaultdict[str, set[str]] = defaultdict(set)
    async for pages in scan_by(store, PAGES, "at", Between(-math.inf, math.inf), {"crawl": crawl}, size=100):
        for page in pages:
            for url in broken.keys() & {*page.links, *page.images, *chain(*page.alternatives.values())}:
                holders[url].add(page.url)
    # A sitemap's entries are not kept, so it counts only for the URLs that were first found in it.
    where = {"crawl": crawl, "state": "fetched", "kind": "sitemap"}
    sitemaps = {row.url async for rows in scan(store, URLS, where, key="url") for row in rows}
    for row in broken.values():
        if row.page and row.page in sitemaps and not row.hops:
            holders[row.url].add(row.page)
    return holders
