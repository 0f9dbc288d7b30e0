"""Counting hosts' URLs again, a few at a time, and mending the tallies and heads that disagree with them.

A crash needs none of this, thanks to the ledgers. It is for a former owner's write that came late, and for a
store that was edited or restored from a dump taken while it ran. The hosts that a former owner names go
first. All others take their turn, from a random place on, so that restarts starve none.
"""

import asyncio
import itertools
import secrets

from shapecrawl_indexer.frontier.counters import Counters, Recount, counts_of
from shapecrawl_indexer.frontier.scheduler import CrawlQueue
from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_store.interface import Above, Store, scan
from shapecrawl_store.tables import READY_QUEUES, URLS
from shapecrawl_store.tables.frontier import HOST_TALLIES, RECOUNTS

BATCH = 250
_ASKED_URLS_A_SECOND, _URLS_A_SECOND = 5000, 200
_URLS_A_STEP_COSTS = 50
_POLL_SECONDS = 1
_FIRST_ROUND_AFTER, _BETWEEN_ROUNDS = 300, 3600


class Repairer:
    def __init__(self, state: PartitionState, store: Store, crawls: CrawlConfigs) -> None:
        self._state = state
        self._store = store
        self._crawls = crawls

    async def answer_requests(self) -> None:
        while True:
            for row in await self._store.find(RECOUNTS, {"slot": self._state.shard}, limit=BATCH):
                await self.recount(row.id, _ASKED_URLS_A_SECOND)
                await self._store.delete(RECOUNTS, {"id": row.id, "at": row.at})
            await asyncio.sleep(_POLL_SECONDS)

    async def go_round(self) -> None:
        await asyncio.sleep(_FIRST_ROUND_AFTER)
        after = secrets.token_hex(12)
        while True:
            await self.sum_up(_URLS_A_SECOND)
            async for rows in scan(self._store, HOST_TALLIES, {"slot": self._state.shard}, after=after):
                for row in rows:
                    await self.recount(row.host, _URLS_A_SECOND)
            await asyncio.sleep(0 if after else _BETWEEN_ROUNDS)
            after = ""

    async def sum_up(self, rows_a_second: float) -> None:
        """A partition's tally is the sum of its hosts'."""
        sums, shard, done = Recount(None), self._state.shard, False
        while not done:
            async with self._state.locked() as parts:
                counters = parts.crawl_db.counters
                sums = _under_way(sums, counters)
                where = {"id": Above(sums.up_to), "slot": shard}
                rows = await self._store.find(HOST_TALLIES, where, order=["id"], limit=BATCH)
                for row in rows:
                    sums.counts[row.crawl, row.slot % shard.count].update(row.counts)
                    sums.up_to = row.id
                done, crawls = len(rows) < BATCH, {*counters.crawls, *(crawl for crawl, _ in sums.counts)}
                for key in itertools.product(crawls - self._crawls.deleted.keys(), shard.partitions):
                    if done and counters[key] != sums.counts[key]:
                        log.info("a partition's counters were repaired", crawl=key[0], partition=key[1])
                        counters.put(key, sums.counts[key])
            await asyncio.sleep((len(rows) + _URLS_A_STEP_COSTS) / rows_a_second)

    async def recount(self, host: str, urls_a_second: float) -> None:
        recount, queues, done = Recount(host), set[CrawlQueue](), False
        while not done:
            async with self._state.locked() as parts:
                crawl_db, recount = parts.crawl_db, _under_way(recount, parts.crawl_db.counters)
                where = {"host": host, "id": Above(recount.up_to)}
                rows = await self._store.find(URLS, where, order=["id"], limit=BATCH)
                for row in rows:
                    recount.counts[row.crawl, host].update(counts_of(row))
                    recount.up_to = row.id
                queues |= {(row.crawl, row.queue) for row in rows if row.queue in READY_QUEUES}
                if done := len(rows) < BATCH:
                    counts = {crawl: counted for (crawl, _), counted in recount.counts.items()}
                    if await crawl_db.set_counts(host, counts):
                        log.info("a host's counters were repaired", host=host)
                    await crawl_db.heads.load([host], doubted=True)
                    for crawl, queue in queues:
                        if crawl in counts and crawl not in self._crawls.deleted:
                            crawl_db.frontier.expect(crawl, host, queue)
            await asyncio.sleep((len(rows) + _URLS_A_STEP_COSTS) / urls_a_second)


def _under_way(recount: Recount, counters: Counters) -> Recount:
    """A new one, unless the counters have told this one of every change."""
    if recount not in counters.recounts:
        recount = Recount(recount.host)
        counters.recounts.add(recount)
    return recount
