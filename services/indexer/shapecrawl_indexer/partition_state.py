"""An indexer's memory of its partitions, and the lock that makes its loops take turns with it.

All of it can be read again from the store. After a fault only what was touched is, and after a rebalance
only the partitions that another indexer has had.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import partial

from shapecrawl_indexer.admission import Admission
from shapecrawl_indexer.dispatch import Dispatcher
from shapecrawl_indexer.enrichment.planning import plan_detectors
from shapecrawl_indexer.frontier.blocks import Blocks
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.rechecks import Rechecks
from shapecrawl_indexer.recrawl.refetch import Refetcher
from shapecrawl_indexer.recrawl.scheduler import Revisits
from shapecrawl_indexer.results import Results
from shapecrawl_indexer.urls.seen import Seen
from shapecrawl_indexer.urls.traps import Traps
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.interface import Store


@dataclass(frozen=True)
class Components:
    crawl_db: CrawlDb
    admission: Admission
    results: Results
    revisits: Revisits
    dispatcher: Dispatcher
    refetcher: Refetcher
    blocks: Blocks
    rechecks: Rechecks


class PartitionState:
    def __init__(
        self, shard: Shard, bus: Bus, store: Store, crawls: CrawlConfigs, settings: Settings
    ) -> None:
        self.shard = shard
        self._bus = bus
        self._store = store
        self._crawls = crawls
        self._settings = settings
        self._lock = asyncio.Lock()
        self._parts: Components | None = None
        self._tasks_lost = not settings.clustered
        self._in_step = False
        self._confirmed: Callable[[], bool] = lambda: True

    def assign(self, shard: Shard, confirmed: Callable[[], bool]) -> None:
        """While no loop runs. Unless `confirmed`, no partition is taken from another indexer."""
        self.shard, self._confirmed, self._in_step = shard, confirmed, False
        if self._parts:
            self._parts.crawl_db.doubt_leases()

    @contextlib.asynccontextmanager
    async def locked(self) -> AsyncIterator[Components]:
        async with self._lock:
            parts = self._parts if self._parts and self._in_step else await self._load()
            self._in_step = False
            yield parts
            await parts.crawl_db.save()
            # Not reached after a fault: a write may or may not have happened, so memory is checked.
            self._in_step = not parts.crawl_db.outdated

    async def _load(self) -> Components:
        parts = self._parts
        kept = await parts.crawl_db.keep(self.shard) if parts else set()
        # Without a partition in between, we may have missed a crawl's deletion.
        if not parts or not kept or parts.crawl_db.outdated:
            parts = self._parts = self._components()
        elif not kept == self.shard.partitions == parts.crawl_db.shard.partitions:
            # A link that we passed on to a partition's former owner may now come back to us unstored.
            parts.admission.seen = Seen()
            for name in parts.crawl_db.counters.crawls:
                parts.revisits.forget(name)
        await parts.crawl_db.load(self.shard, self._confirmed, reissue=self._tasks_lost)
        self._tasks_lost = False
        return parts

    def _components(self) -> Components:
        crawl_db = CrawlDb(self._store, self.shard, self._crawls, self._settings)
        traps = Traps()
        admission = Admission(crawl_db, self._bus, traps)
        revisits = Revisits(crawl_db, self._crawls)
        blocks = Blocks(crawl_db, self._crawls)
        keeps_files = self._settings.keep_originals
        return Components(
            crawl_db,
            admission,
            Results(crawl_db, admission, revisits, blocks, traps, self._crawls, self._settings),
            revisits,
            Dispatcher(crawl_db, admission, revisits, self._crawls, self._settings),
            Refetcher(crawl_db, self._crawls, partial(plan_detectors, self._store) if keeps_files else None),
            blocks,
            Rechecks(crawl_db, admission, revisits, self._crawls),
        )
