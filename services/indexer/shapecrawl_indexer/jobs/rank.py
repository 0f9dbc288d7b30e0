"""Ranking a crawl's pages on request, beside the crawl.

A request is stored before its offset is committed, so a ranking that is cut off starts again. The work
goes by batches and in a thread, and holds no lock: it sets fields of URL rows that nobody else writes.
"""

import asyncio
import itertools
import time
from array import array
from collections.abc import Iterable, Iterator

from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_indexer.urls.outlinks import target_of
from shapecrawl_indexer.urls.transitions import MOST_HOPS
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.crawls import Command
from shapecrawl_store.interface import AtMost, Change, Store, scan
from shapecrawl_store.tables import PAGES, RANKINGS, SIGHTINGS, URLS, PageRow, RankingRow, UrlRow, url_id
from shapecrawl_web.urls import domain_of


class LinkGraph:
    """All URLs are added before any link."""

    def __init__(self) -> None:
        self.pages: dict[str, int] = {}
        self.sites, self.sources, self.targets = array("i"), array("i"), array("i")
        self._site_numbers: dict[str, int] = {}
        self._redirects: dict[str, str] = {}

    def add_urls(self, rows: Iterable[UrlRow]) -> None:
        for row in rows:
            if row.state == "redirected" and (target := target_of(row.url, row.location)):
                self._redirects[row.url] = target
            elif (row.kind, row.state) == ("page", "fetched"):
                self.pages[row.url] = len(self.pages)
                self.sites.append(self._site_numbers.setdefault(domain_of(row.host), len(self._site_numbers)))

    def add_links(self, pages: Iterable[PageRow]) -> None:
        for page in pages:
            source = self.pages.get(page.url)
            if source is not None:
                ends = {self.pages.get(self.end_of(url), source) for url in page.links} - {source}
                self.sources.extend([source] * len(ends))
                self.targets.extend(ends)

    def end_of(self, url: str) -> str:
        """Where the URL's redirects lead."""
        for _ in range(MOST_HOPS):
            if url not in self._redirects:
                break
            url = self._redirects[url]
        return url


_BATCH = 500
_PAGES_BATCH = 100


async def note_request(store: Store, command: Command) -> None:
    crawl, at = command.subject, command.at
    await store.insert(RANKINGS, [RankingRow(crawl, crawl)])
    await store.update(RANKINGS, [Change(crawl, {"asked_at": at}, {"asked_at": AtMost(at)})])


class Ranker:
    def __init__(self, state: PartitionState, store: Store) -> None:
        self._state = state
        self._store = store
        self._heeded: dict[str, float] = {}

    async def advance(self) -> None:
        async for rows in scan(self._store, RANKINGS):
            for row in rows:
                if self._heeded.setdefault(row.crawl, row.answers) != row.answers:
                    async with self._state.locked() as parts:
                        parts.revisits.forget(row.crawl)
                    self._heeded[row.crawl] = row.answers
                if row.asked_at > row.answers and self._state.shard.owns(row.crawl):
                    await self._answer(row)

    async def _answer(self, request: RankingRow) -> None:
        outcome: dict[str, object]
        try:
            graph = await rank(self._store, request.crawl)
            outcome = {"pages": len(graph.pages), "links": len(graph.sources), "ranked_at": time.time()}
        except Unavailable:
            raise
        except Exception as error:
            # Left unanswered, the request would end the indexer at each start.
            log.warning("ranking failed", crawl=request.crawl, exc_info=error)
            outcome = {"problem": repr(error)[:1000]}
        fields = {"answers": request.asked_at, "problem": "", **outcome}
        await self._store.update(RANKINGS, [Change(request.id, fields)])


async def rank(store: Store, crawl: str) -> LinkGraph:
    graph = LinkGraph()
    for state in ("fetched", "redirected"):
        async for rows in scan(store, URLS, {"crawl": crawl, "state": state}, _BATCH):
            graph.add_urls(rows)
    async for pages in scan(store, PAGES, {"crawl": crawl}, _PAGES_BATCH):
        await asyncio.to_thread(graph.add_links, pages)
    by_name = await asyncio.to_thread(_analysed, graph)
    await _write(
        store,
        (
            Change(url_id(crawl, url), {name: values[page] for name, values in by_name.items()})
            for url, page in graph.pages.items()
        ),
    )
    images: dict[str, float] = {}
    async for sightings in scan(store, SIGHTINGS, {"crawl": crawl}, _BATCH):
        for sighting in sightings:
            page = graph.pages.get(sighting.page)
            if page is not None:
                for key in (sighting.resolution, url_id(crawl, graph.end_of(sighting.image_url))):
                    images[key] = max(images.get(key, 0), by_name["importance"][page])
    # A page that is also named as an image keeps its own.
    await _write(store, (Change(key, {"importance": images[key]}, {"kind": "image"}) for key in images))
    return graph


def _analysed(graph: LinkGraph) -> dict[str, list[float]]:
    # SciPy is slow to load, and few runs need it.
    from shapecrawl_indexer.jobs.pagerank import analyse

    ranks = analyse(graph.sources, graph.targets, graph.sites)
    return {name: values.tolist() for name, values in ranks._asdict().items()}


async def _write(store: Store, changes: Iterator[Change]) -> None:
    while batch := list(itertools.islice(changes, _BATCH)):
        await store.update(URLS, batch)
