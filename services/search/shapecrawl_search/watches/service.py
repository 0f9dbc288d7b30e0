"""The watcher. It only reads the store, and reports to the indexer.

- Its work is what the store shows as waiting, in the share that its partitions of `watches.matched` give it.
- That work stays waiting until the indexer has stored a report of it, so a kill loses none.
- What scoring needs is loaded with the first news, since most stores have no watch.
"""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from shapecrawl_control.completion import caught_up
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.service.stage import Assignment, Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import WATCHES_MATCHED, WATCHES_REPORTS
from shapecrawl_schemas.watches import WatchReport
from shapecrawl_store.interface import AtMost, Store
from shapecrawl_store.tables.watches import MATCHES, NEWS, NewsRow

if TYPE_CHECKING:
    from shapecrawl_search.watches.matching import Matcher

_BATCH = 500
_POLL_SECONDS = 0.25
_RETRY_POLL_SECONDS = 1


class WatcherStage(Stage):
    name = "watcher"
    topics = (WATCHES_MATCHED,)
    batch_size = 200
    _shard: Shard

    def __init__(self, bus: Bus, store: Store, settings: Settings) -> None:
        self._bus = bus
        self._store = store
        self._settings = settings
        self._matched = asyncio.Event()
        self._matcher: Matcher | None = None
        metrics.start(metrics.WEBHOOK_CALLS, ["accepted", "failed"])

    async def assigned(self, assignment: Assignment) -> None:
        owned = frozenset(number for _, number in assignment.partitions)
        self._shard = Shard(await self._bus.partitions(WATCHES_MATCHED.name), owned)

    async def handle(self, batch: Sequence[Delivery[Any]]) -> None:
        self._matched.set()

    async def work(self) -> None:
        async with asyncio.TaskGroup() as loops:
            for loop in (self._match, self._deliver):
                loops.create_task(retry_while_unavailable(self.name, loop))

    async def _match(self) -> None:
        while True:
            due = {"due": AtMost(time.time()), "slot": self._shard}
            news = await self._store.find(NEWS, due, order=["due"], limit=_BATCH)
            if not news or not await self._look_at(news) or len(news) < _BATCH:
                await asyncio.sleep(_POLL_SECONDS)

    async def _look_at(self, news: Sequence[NewsRow]) -> bool:
        """False if all of it has to wait."""
        from shapecrawl_search.watches.matching import Matcher

        self._matcher = self._matcher or Matcher(self._store)
        reported = False
        async for report in self._matcher.reports(news):
            # One key, so that the finds are stored before their news is settled.
            await self._bus.publish([encode(WATCHES_REPORTS, news[0].id, report)])
            reported = True
        await caught_up(self._bus, "indexer", (WATCHES_REPORTS,))
        return reported

    async def _deliver(self) -> None:
        while not await self._store.find(MATCHES, {"delivery": "pending"}, limit=1):
            await self._next_match()
        from shapecrawl_search.watches.delivery import Deliveries
        from shapecrawl_search.watches.webhooks import Caller

        caller = Caller(self._settings)
        deliveries = Deliveries(self._store, self._shard, caller, self._report_calls)
        async with contextlib.AsyncExitStack() as held:
            held.push_async_callback(caller.close)
            tasks = await held.enter_async_context(asyncio.TaskGroup())
            while True:
                await retry_while_unavailable(self.name, lambda: deliveries.start_due(tasks))
                await self._next_match()

    async def _next_match(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_RETRY_POLL_SECONDS):
                await self._matched.wait()
        self._matched.clear()

    async def _report_calls(self, report: WatchReport) -> None:
        await self._bus.publish([encode(WATCHES_REPORTS, report.calls[0].match, report)])
        await caught_up(self._bus, "indexer", (WATCHES_REPORTS,))
