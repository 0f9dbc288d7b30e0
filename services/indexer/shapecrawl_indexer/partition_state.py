"""An indexer's memory of its partitions, and the lock that makes its loops take turns with it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from shapecrawl_indexer.admission import Admission
from shapecrawl_indexer.dispatch import Issuer
from shapecrawl_indexer.frontier.blocks import Denials
from shapecrawl_indexer.frontier.crawl_db import Ledger
from shapecrawl_indexer.rechecks import Rechecks
from shapecrawl_indexer.recrawl.refetch import Rereading
from shapecrawl_indexer.recrawl.scheduler import Revisits
from shapecrawl_indexer.results import Results
from shapecrawl_indexer.urls.traps import Traps
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.crawl_configs import Crawls
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.interface import Store


@dataclass(frozen=True)
class Desk:
    ledger: Ledger
    admission: Admission
    results: Results
    revisits: Revisits
    issuer: Issuer
    rereading: Rereading
    denials: Denials
    rechecks: Rechecks


class Owner:
    def __init__(self, shard: Shard, bus: Bus, store: Store, crawls: Crawls, settings: Settings) -> None:
        self.shard = shard
        self._bus = bus
        self._store = store
        self._crawls = crawls
        self._settings = settings
        self._lock = asyncio.Lock()
        self._desk: Desk | None = None
        self._tasks_lost = not settings.clustered

    @contextlib.asynccontextmanager
    async def desk(self) -> AsyncIterator[Desk]:
        async with self._lock:
            desk, self._desk = self._desk or await self._load(), None
            yield desk
            await desk.ledger.save()
            # Not reached after a fault: a write may or may not have happened, so memory is read afresh.
            self._desk = None if desk.ledger.outdated else desk

    async def _load(self) -> Desk:
        ledger = Ledger(self._store, self.shard, self._crawls, self._settings)
        await ledger.load(reissue=self._tasks_lost)
        self._tasks_lost = False
        traps = Traps()
        admission = Admission(ledger, self._bus, traps)
        revisits = Revisits(ledger, self._crawls)
        denials = Denials(ledger, self._crawls)
        return Desk(
            ledger,
            admission,
            Results(ledger, admission, revisits, denials, traps, self._crawls, self._settings),
            revisits,
            Issuer(ledger, admission, revisits, self._crawls, self._settings),
            Rereading(ledger, self._crawls),
            denials,
            Rechecks(ledger, admission, revisits, self._crawls),
        )
