"""The one way to write URL rows, which keeps the frontier and the counters in step with the store.

A row is written only if its visit number is still the one that was read, and memory changes only after the
write. After a failed write nothing in memory is trusted: `PartitionState` loads it all again.
"""

import time
from collections.abc import Sequence

from shapecrawl_indexer.frontier.counters import Counters
from shapecrawl_indexer.frontier.hosts import Hosts
from shapecrawl_indexer.frontier.scheduler import Frontier, Lease
from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.usability import has_turned
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.interface import Change, In, Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import READY_QUEUES, RECHECKS, URLS, RecheckRow, UrlRow

_MOST_LEASES = 1_000_000


class CrawlDb:
    def __init__(self, store: Store, shard: Shard, crawls: CrawlConfigs, settings: Settings) -> None:
        self.store = store
        self.shard = shard
        self._crawls = crawls
        self.hosts = Hosts(store, crawls, settings)
        self.counters = Counters(store, shard)
        self.frontier = Frontier(
            self.hosts.window, lambda crawl: crawls.current(crawl).settings.discovery_share
        )
        self.outdated = False
        """Rows were changed behind its back, so it has to be loaded again."""

    async def load(self, *, reissue: bool) -> None:
        """`reissue` says that the tasks that were out have been lost with the bus."""
        deleted = self._crawls.deleted
        await self.counters.recount(without=deleted)
        queues = await self.store.count(
            URLS, {"queue": In(READY_QUEUES), "slot": self.shard}, by=("crawl", "host", "queue")
        )
        leased = await self.store.find(URLS, {"queue": "leased", "slot": self.shard}, limit=_MOST_LEASES)
        queues = {waiting: urls for waiting, urls in queues.items() if waiting[0] not in deleted}
        leased = [row for row in leased if row.crawl not in deleted]
        await self.hosts.load([*(host for _, host, _ in queues), *(row.host for row in leased)])
        for crawl, host, queue in queues:
            self.frontier.expect(crawl, host, queue)
        if reissue:
            await self.change([(row, transitions.enqueued(row)) for row in leased])
        else:
            for row in leased:
                self.frontier.hold(Lease(row.id, row.crawl, row.host, transitions.ready_queue(row)))

    async def add(self, rows: Sequence[UrlRow]) -> None:
        """Rows that are not in the store."""
        await note_turns(self.store, [row for row in rows if row.host_down])
        await self.store.insert(URLS, rows)
        for row in rows:
            self.counters.count(row, +1)
        await self._offer(rows)

    async def change(self, pairs: Sequence[tuple[UrlRow, UrlRow]]) -> None:
        """Each row as it was read and as it is to be. It is written only if its visit has not moved on."""
        changes = [
            Change(old.id, fields, {"visit": old.visit}) for old, new in pairs if (fields := _news(old, new))
        ]
        await note_turns(self.store, [new for old, new in pairs if has_turned(old, new)])
        if await self.store.update(URLS, changes) < len(changes):
            raise Unavailable("Another indexer changed the same URLs.")
        for old, new in pairs:
            self.counters.move(old, new)
            if old.queue == "pages":
                self.frontier.withdraw(old)
            if new.visit != old.visit or (old.queue == "leased" and new.queue != "leased"):
                self.frontier.settle(old.id)
        await self._offer([new for _, new in pairs])

    async def remove(self, rows: Sequence[UrlRow]) -> None:
        await self.store.delete(URLS, {"id": In([row.id for row in rows])})
        for row in rows:
            self.counters.count(row, -1)
            self.frontier.withdraw(row)
            self.frontier.settle(row.id)

    async def save(self) -> None:
        self.frontier.reconsider(await self.hosts.save())
        await self.counters.save()
        self.hosts.keep_only(self.frontier.hosts)

    async def _offer(self, rows: Sequence[UrlRow]) -> None:
        ready = [row for row in rows if row.queue in READY_QUEUES]
        await self.hosts.load(row.host for row in ready)
        for row in ready:
            self.frontier.offer(row)


async def note_turns(store: Store, rows: Sequence[UrlRow]) -> None:
    """Before the rows are written, so that a crash loses none. They are looked at under the same lock."""
    if rows:
        now = time.time_ns()
        turns = [RecheckRow(row_id(row.id), row.id, row.slot, now, turned=True) for row in rows]
        await store.put(RECHECKS, turns)


def _news(old: UrlRow, new: UrlRow) -> dict[str, object]:
    fields = zip(URLS.types, URLS.values_of(old), URLS.values_of(new), strict=True)
    return {name: after for name, before, after in fields if before != after}
