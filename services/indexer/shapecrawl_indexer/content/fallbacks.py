"""Giving a page's picture its next rendition while the better ones are of no use. All of it bears repeating.

A page has a sighting for each rendition up to the first that is of use. So the useless ones are still
revisited, and the picture's words reach the one file that works. The page's owner writes these sightings.
The owner of a URL whose use has turned leaves a recheck for each page that it bears on. Each of the two
writes before it reads what the other writes, so one of them sees both.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.content.sightings import Sightings
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.urls.outlinks import target_of
from shapecrawl_indexer.urls.transitions import MOST_HOPS, held_up
from shapecrawl_indexer.urls.usability import Use, is_down, use_of
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_store.interface import In, Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import (
    RECHECKS,
    RESOLUTIONS,
    SIGHTINGS,
    URLS,
    PageRow,
    RecheckRow,
    SightingRow,
    fallback_id,
    url_id,
)

_BATCH = 1000


async def settle_fallbacks(store: Store, pages: Collection[PageRow]) -> list[SightingRow]:
    """Returns the sightings of the lesser renditions that these pages need, whose URLs are to be admitted."""
    pictures = [(page, url, others) for page in pages for url, others in page.alternatives.items()]
    if not pictures:
        return []
    ids = {fallback_id(page, url, other) for page, url, others in pictures for other in others}
    stored = await store.get(SIGHTINGS, ids)
    needed: list[tuple[PageRow, str, str]] = []
    withheld: set[str] = set()
    # Each picture with the rendition whose turn it is, and those after it.
    turns = [(page, url, url, others) for page, url, others in pictures]
    while turns:
        uses = await _uses(store, {url_id(page.crawl, tried) for page, _, tried, _ in turns})
        later = []
        for page, url, tried, others in turns:
            use, after = uses[url_id(page.crawl, tried)], [fallback_id(page, url, one) for one in others]
            if use == "withheld":
                withheld.update(after)
            # What stands in for a URL stays until another try has shown that it works.
            elif others and (use == "useless" or (use == "retried" and after[0] in stored)):
                needed.append((page, url, others[0]))
                later.append((page, url, others[0], others[1:]))
        turns = later
    own = await store.get(SIGHTINGS, {row_id(page.crawl, page.url, url) for page, url, _ in needed})
    wanted = [
        replace(
            first, id=fallback_id(page, url, other), image_url=other, resolution=url_id(page.crawl, other)
        )
        for page, url, other in needed
        if (first := own.get(row_id(page.crawl, page.url, url)))
    ]
    await Sightings(store).put([one for one in wanted if stored.get(one.id) != one])
    surplus = stored.keys() - {one.id for one in wanted}
    await Sightings(store, Marks(store, grace=False)).delete([stored[key] for key in surplus & withheld])
    await Sightings(store).delete([stored[key] for key in surplus - withheld])
    return wanted


async def tell_pages(store: Store, turned: Sequence[str]) -> None:
    """Those that offer these URLs, or URLs that redirect to them, as one of several renditions."""
    reached, ids = set(turned), set(turned)
    while ids:
        sources = await store.count(RESOLUTIONS, {"via": In(ids)}, by=["id"])
        ids = {source for (source,) in sources} - reached
        reached |= ids
    where = {"resolution": In(reached), "one_of_several": True}
    pages, now = await store.count(SIGHTINGS, where, by=["crawl", "page", "host"]), time.time_ns()
    slots = {url_id(crawl, page): slot_of(host) for crawl, page, host in pages}
    await store.put(RECHECKS, [RecheckRow(row_id(key, ""), key, slot, now) for key, slot in slots.items()])


async def hold_up_images(crawl_db: CrawlDb, hosts: Collection[str]) -> None:
    """The images that wait for those of these hosts that are down give way to other renditions."""
    for host in (host for host in hosts if is_down(crawl_db.hosts[host])):
        waiting = {"crawl": In(crawl_db.counters.crawls), "queue": In(["images", "retry"]), "host": host}
        where = {**waiting, "kind": "image", "state": "queued", "host_down": False}
        while rows := await crawl_db.store.find(URLS, where, limit=_BATCH):
            await crawl_db.change([(row, held_up(row)) for row in rows])


async def _uses(store: Store, ids: Collection[str]) -> dict[str, Use]:
    """Of each URL, or of the one where its redirects end."""
    uses: dict[str, Use] = dict.fromkeys(ids, "useless")
    ends = {key: key for key in ids}
    for _ in range(MOST_HOPS + 1):
        rows = await store.get(URLS, set(ends.values())) if ends else {}
        onward = {}
        for key, end in ends.items():
            use = use_of(rows[end]) if end in rows else "awaited"
            if use != "redirects":
                uses[key] = use
            elif target := target_of(rows[end].url, rows[end].location):
                onward[key] = url_id(rows[end].crawl, target)
        ends = onward
    return uses
