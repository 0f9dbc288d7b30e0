"""Noting a site's 403s and challenges, and asking again for what a block kept from us.

A block ends when the site lets a request through after the hold, or when a crawl that uses the host is
started anew. The URLs that it refused then go to the back of the queue. So each run gets further, even
where the refusals were for a closed section and will never end.
"""

from collections.abc import Iterable, Sequence
from typing import get_args

from shapecrawl_indexer.frontier import host_health
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.losses import Result
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.interface import Above, AtMost, In, scan
from shapecrawl_store.tables import HOSTS, URLS, HostRow, Queue, UrlRow

_REFUSED = {"state": "failed", "reason": In(["forbidden", "challenge"])}
_LAST_IN_LINE = -1e6
_MOST_UNASKED_TRIES = 3


class Blocks:
    def __init__(self, crawl_db: CrawlDb, crawls: CrawlConfigs) -> None:
        self._crawl_db = crawl_db
        self._crawls = crawls
        self._lifted: dict[str, float] = {}

    def hear(self, row: UrlRow, result: Result) -> None:
        hosts, fetch = self._crawl_db.hosts, result.fetch
        before = hosts[row.host]
        if isinstance(result, UrlStatus) and (weight := host_health.denial_weight(row, result)):
            hosts.set(host_health.after_denial(before, fetch.at if fetch else result.at, weight))
            metrics.BACKOFFS.labels(host_health.DENIED).inc(hosts[row.host].held_until > before.held_until)
        elif before.denials and fetch and fetch.http_status and fetch.http_status < 400:
            hosts.set(host_health.after_access(before, fetch.at))
            # A page that was fetched amid the denials only shows that they never were a run.
            if before.denied_since and fetch.at > max(before.denials)[0]:
                self._lifted[row.host] = before.denied_since

    async def follow_up(self) -> None:
        """For the blocks that sites have lifted."""
        crawls = self._crawl_db.counters.crawls - self._crawls.deleted.keys()
        while self._lifted:
            host, since = next(iter(self._lifted.items()))
            where = {"crawl": In(crawls), **_REFUSED, "host": host, "visited_at": Above(since)}
            if self._crawl_db.shard.owns(host):  # Else it has moved since a fault broke this off.
                async for rows in scan(self._crawl_db.store, URLS, where):
                    await self._queue_again([row for row in rows if row.visits < _MOST_UNASKED_TRIES])
            del self._lifted[host]

    async def review(self, names: Iterable[str]) -> None:
        """Once for each start of a crawl."""
        for config in map(self._crawls.current, names):
            passes, start = self._crawl_db.passes, (config.name, "blocks", repr(config.started_at))
            if config.started_at and (shard := await passes.due(*start)):
                await self._start_anew(config, shard)
                passes.done(*start)

    async def _start_anew(self, config: CrawlConfig, shard: Shard) -> None:
        store, hosts, own = self._crawl_db.store, self._crawl_db.hosts, {"slot": shard}
        where = {"crawl": config.name, **_REFUSED, "visited_at": AtMost(config.started_at), **own}
        async for rows in scan(store, URLS, where, key="url"):
            await hosts.load(row.host for row in rows)
            await self._queue_again([row for row in rows if _may_be_blocked(row, hosts[row.host])])
        async for denied in scan(store, HOSTS, {"denied_since": Above(0), **own}):
            await hosts.load(host.id for host in denied)
            for host in denied:
                used = {"crawl": config.name, "queue": In(get_args(Queue)), "host": host.id}
                if await store.find(URLS, used, limit=1):
                    hosts.set(host_health.after_access(hosts[host.id], config.started_at))

    async def _queue_again(self, rows: Sequence[UrlRow]) -> None:
        pairs = [
            (row, transitions.queued_again(row, priority=0 if row.seed else _LAST_IN_LINE - row.visits))
            for row in rows
            if row.queue in ("resting", "revisits")
        ]
        await self._crawl_db.change(pairs)


def _may_be_blocked(row: UrlRow, host: HostRow) -> bool:
    """A 403 that other pages followed was meant for that URL alone."""
    if row.reason == "challenge":
        return True
    if row.http_status != 403 or not host.denials:
        return False
    return (row.visited_at or 0) >= (host.denied_since or min(host.denials)[0])
