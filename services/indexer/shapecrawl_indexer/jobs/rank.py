"""Ranking a crawl's pages on request, beside the crawl.

A request is stored before its offset is committed, so a ranking that is cut off starts again. The indexer
copies the link graph to temporary files and the results back, a batch at a time, and a process of its own
does the work between. No lock is held: a ranking sets fields of URL rows that nobody else writes.
"""

import asyncio
import tempfile
import time
from pathlib import Path

from shapecrawl_indexer.jobs.link_graph import append, batches, rank_graph
from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_indexer.urls.outlinks import target_of
from shapecrawl_indexer.urls.transitions import MOST_HOPS
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_schemas.crawls import Command
from shapecrawl_store.interface import AtMost, Change, Store, Where, scan
from shapecrawl_store.tables import PAGES, RANKINGS, SIGHTINGS, URLS, PageRow, RankingRow, url_id
from shapecrawl_web.urls import domain_of

_BATCH = 500
_PAGES_BATCH = 100
# The rounds are bounded, so this is only for a process that hangs.
_MOST_SECONDS = 7 * 86_400


async def note_request(store: Store, command: Command) -> None:
    crawl, at = command.subject, command.at
    await store.insert(RANKINGS, [RankingRow(crawl, crawl)])
    await store.update(RANKINGS, [Change(crawl, {"asked_at": at}, {"asked_at": AtMost(at)})])


class Ranker:
    def __init__(self, state: PartitionState, store: Store, memory: int) -> None:
        self._memory = memory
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
            pages, links = await rank(self._store, request.crawl, self._memory)
            outcome = {"pages": pages, "links": links, "ranked_at": time.time()}
        except Unavailable:
            raise
        except Exception as error:
            # Left unanswered, the request would end the indexer at each start.
            log.warning("ranking failed", crawl=request.crawl, exc_info=error)
            outcome = {"problem": (str(error) if isinstance(error, WorkerLost) else repr(error))[:1000]}
        fields = {"answers": request.asked_at, "problem": "", **outcome}
        await self._store.update(RANKINGS, [Change(request.id, fields)])


async def rank(store: Store, crawl: str, memory: int) -> tuple[int, int]:
    """Returns the numbers of pages and links. `memory` is the job's cap, in MiB."""
    with tempfile.TemporaryDirectory(prefix="shapecrawl-rank-") as name:
        folder = Path(name)
        await _copy_graph(store, crawl, folder)
        pool = WorkerPool(1, _MOST_SECONDS, memory, memory_setting="SHAPECRAWL_RANK_MEMORY")
        try:
            size = await pool.run(rank_graph, folder, MOST_HOPS)
        finally:
            await pool.close()
        await _store_results(store, folder, "ranked_pages", {})
        # A page that is also named as an image keeps its own.
        await _store_results(store, folder, "ranked_images", {"kind": "image"})
    return size


async def _copy_graph(store: Store, crawl: str, folder: Path) -> None:
    """A URL's key is Python's hash of it, which holds within this process."""
    async for rows in scan(store, URLS, {"crawl": crawl, "state": "redirected"}, _BATCH, key="url"):
        moves = [(row.url, target) for row in rows if (target := target_of(row.url, row.location))]
        append(folder, "redirects", [(hash(url), hash(end), url_id(crawl, end)) for url, end in moves])
    fetched = {"crawl": crawl, "state": "fetched", "kind": "page"}
    async for rows in scan(store, URLS, fetched, _PAGES_BATCH, key="url"):
        append(folder, "pages", [(hash(row.url), hash(domain_of(row.host)), row.id) for row in rows])
        pages = await store.get(PAGES, [row.id for row in rows])
        await asyncio.to_thread(_copy_links, folder, list(pages.values()))
    async for seen in scan(store, SIGHTINGS, {"crawl": crawl}, _BATCH):
        append(folder, "sightings", [(hash(one.page), hash(one.image_url), one.resolution) for one in seen])


def _copy_links(folder: Path, pages: list[PageRow]) -> None:
    append(folder, "links", [(hash(page.url), hash(url)) for page in pages for url in page.links])


async def _store_results(store: Store, folder: Path, name: str, when: Where) -> None:
    for batch in batches(folder, name):
        _, *fields = batch.dtype.names or ()
        changes = [
            Change(key.decode(), dict(zip(fields, values, strict=True)), when)
            for key, *values in batch.tolist()
        ]
        await store.update(URLS, changes)
