"""The indexer: results come in and are stored; tasks and changes to images go out.

`handle` applies a batch of records, and returns only when its effects are in the store. The loops of `work`
run beside it for as long as the partitions are ours. All of them reach URL rows and hosts through
`PartitionState.locked`, so they take turns. Nothing waits for room on a topic while it holds that lock.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from shapecrawl_indexer.content import discard, files, image_outbox
from shapecrawl_indexer.enrichment import planning
from shapecrawl_indexer.enrichment.dispatch import JobDispatcher
from shapecrawl_indexer.enrichment.results import apply_enrichments
from shapecrawl_indexer.jobs import gauges
from shapecrawl_indexer.jobs.commands import obey, requeue
from shapecrawl_indexer.jobs.delete_crawl import Deleter
from shapecrawl_indexer.jobs.look import Lookout
from shapecrawl_indexer.jobs.rank import Ranker
from shapecrawl_indexer.jobs.record_history import Recorder
from shapecrawl_indexer.jobs.repair import Repairer
from shapecrawl_indexer.jobs.restore_configs import restore_configs
from shapecrawl_indexer.jobs.seeds import unwrap_seed
from shapecrawl_indexer.jobs.train_classifier import Examples
from shapecrawl_indexer.partition_state import Components, PartitionState
from shapecrawl_indexer.resources import pass_on
from shapecrawl_indexer.results import answers_task
from shapecrawl_indexer.urls.transitions import Result
from shapecrawl_indexer.watches.outbox import announce_matches, report_backlog
from shapecrawl_indexer.watches.reports import apply_reports
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.retry import retry_while_unavailable, shield_with_grace
from shapecrawl_runtime.service.stage import Assignment, Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import Command, CrawlConfig
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.jobs import Enrichment
from shapecrawl_schemas.records import BadRecord, Record
from shapecrawl_schemas.rendering import ResourceRequest
from shapecrawl_schemas.topics import (
    CRAWLS_CONFIG,
    IMAGES_ENRICHED,
    INDEXER_TOPICS,
    RESOURCES_TODO,
    URLS_STATUS,
    WATCHES_REPORTS,
)
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_schemas.watches import WatchReport
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import CRAWLS, CrawlRow, UrlRow
from shapecrawl_web.urls import host_of, resolve

TIMER_SECONDS = 0.25
# A batch costs some forty calls to the store, whatever its size.
_LINGER_A_TASK, _SLOW_LINGER_A_TASK = 0.001, 0.01
# Late results would steer a crawl less well.
_LONGEST_LINGER, _LONGEST_STEERED_LINGER = 0.6, 0.25


class IndexerStage(Stage):
    name = "indexer"
    topics = (*INDEXER_TOPICS, CRAWLS_CONFIG, IMAGES_ENRICHED, RESOURCES_TODO, WATCHES_REPORTS)
    batch_size = 200
    _confirmed: Callable[[], bool]

    def __init__(
        self,
        bus: Bus,
        store: Store,
        crawls: CrawlConfigs,
        settings: Settings,
        *,
        only: Collection[str] | None = None,
        enriching: bool = True,
    ) -> None:
        """`only` names the crawls to issue tasks for, and may grow. By default, all that are running.

        Without `enriching` it hands out no work on stored images.
        """
        self._bus = bus
        self._store = store
        self._crawls = crawls
        self._settings = settings
        self._only = only
        self._enriching = enriching
        self._news = asyncio.Event()
        self._job_news = asyncio.Event()
        self._tasks_out, self._steering = 0, False
        self._linger_a_task, self._handled_at = _LINGER_A_TASK, 0.0
        self._state = PartitionState(Shard(1, frozenset()), bus, store, crawls, settings)
        gauges.start_counters()

    async def assigned(self, assignment: Assignment) -> None:
        self._confirmed = assignment.confirmed
        # The former owner may have died before its last write was confirmed.
        await retry_while_unavailable(self.name, self._store.settle)
        await self._crawls.loaded.wait()
        await retry_while_unavailable(
            self.name, partial(restore_configs, self._store, self._bus, self._crawls)
        )
        owned = frozenset(number for topic, number in assignment.partitions if topic == URLS_STATUS.name)
        shard = Shard(await self._bus.partitions(URLS_STATUS.name), owned)
        self._state.assign(shard, assignment.confirmed)
        async with self._state.locked():
            pass

    async def handle(self, batch: Sequence[Delivery[Any]]) -> None:
        events = [unwrap_seed(delivery.event) for delivery in batch]
        results = [event for event in events if isinstance(event, Result)]
        configs = [event for event in events if isinstance(event, CrawlConfig)]
        for result in results:
            self._check(result)
        revisions = {(event.crawl, event.revision) for event in results}
        for name, revision in revisions | {(config.name, config.revision) for config in configs}:
            await self._crawls.at_revision(name, revision)
        requests = [event for event in events if isinstance(event, ResourceRequest)]
        self._note_pace(len(batch), awaited=bool(requests))
        await pass_on(requests, self._bus, self._store, self._crawls)
        enrichments = [event for event in events if isinstance(event, Enrichment)]
        await apply_enrichments(self._store, enrichments)
        if enrichments:
            self._job_news.set()
        await apply_reports(self._store, [event for event in events if isinstance(event, WatchReport)])
        requeues = []
        for command in (event for event in events if isinstance(event, Command)):
            if not self._state.shard.owns(command.subject):
                raise BadRecord("a command's key must be its subject")
            if command.requeues_url:
                requeues.append(command)
                continue
            async with self._state.locked() as parts:
                await obey(command, parts.crawl_db, self._crawls)
        async with self._state.locked() as parts:
            # Decided under the lock, so that nothing is written after this indexer has let go of a crawl.
            results = [result for result in results if not self._is_disowned(result)]
            for name in {config.name for config in configs}:
                await self._store.put(CRAWLS, [CrawlRow(name, self._crawls.current(name))])
            configs = [config for config in configs if config.name not in self._crawls.deleted]
            for name in {config.name for config in configs}:
                await parts.admission.review(self._crawls.current(name))
            await parts.blocks.review({*(one.name for one in configs), *(one.crawl for one in results)})
            await parts.results.apply(results)
            await requeue(requeues, parts, self._crawls)
            await parts.refetcher.review(config.name for config in configs)
            await parts.refetcher.review_late(results)
        self._news.set()

    def linger(self) -> float:
        """No longer than the tasks that are out keep the other services busy."""
        longest = _LONGEST_STEERED_LINGER if self._steering else _LONGEST_LINGER
        return min(self._tasks_out * self._linger_a_task, longest)

    def _pause(self) -> float:
        """Between the looks of a loop whose work comes from results, and can gather as they do."""
        return max(TIMER_SECONDS, 2 * self.linger())

    def _note_pace(self, records: int, *, awaited: bool) -> None:
        """Slow results may gather until half of the tasks are done, unless a browser waits."""
        last, self._handled_at = self._handled_at, time.monotonic()
        half = 0 if awaited else (self._handled_at - last) / max(records, 1) / 2
        self._linger_a_task = min(max(half, _LINGER_A_TASK), _SLOW_LINGER_A_TASK)

    async def work(self) -> None:
        repairer = Repairer(self._state, self._store, self._crawls)
        async with asyncio.TaskGroup() as loops:
            for loop in (
                self._issue,
                self._learn,
                self._list_images,
                self._recheck,
                self._enrich,
                self._look,
                self._do_chores,
                repairer.answer_requests,
                repairer.go_round,
                partial(announce_matches, self._store, self._bus, self._state.shard),
                partial(report_backlog, self._store, self._state.shard),
            ):
                loops.create_task(retry_while_unavailable(self.name, loop))
            loops.create_task(
                retry_while_unavailable(self.name, partial(gauges.report_crawls, self._state, self._crawls))
            )
            workers = ["shaper", "embedder"] if self._settings.has_models else ["shaper"]
            report_jobs = partial(gauges.report_jobs, self._store, self._state.shard, workers)
            loops.create_task(retry_while_unavailable(self.name, report_jobs))
            loops.create_task(gauges.report_store(self._store))

    def _check(self, event: Result) -> None:
        if answers_task(event):
            if not self._state.shard.owns(host_of(event.url)):
                raise BadRecord("a result's key must be its URL's host")
        elif isinstance(event, UrlStatus) and event.outcome == "discovered":
            if resolve(event.url) != event.url:
                raise BadRecord("the URL is not a whole, normalised http or https URL")
        elif not (isinstance(event, ExtractedShapes | UrlStatus) and event.url.startswith("file:")):
            raise BadRecord("only an added file's result may lack a visit number")

    def _is_disowned(self, event: Result) -> bool:
        config = self._crawls.current(event.crawl)
        if event.url.startswith("file:") or not config.disowns(event.revision):
            return False
        found = event.discovery if isinstance(event, UrlStatus) else None
        # A seed that came through urls.todo names no revision, and is meant for whatever has the name now.
        if not found or not found.seed or found.hops or event.revision:
            return True
        if config.state == "deleted":
            raise BadRecord(f"the crawl {config.name} is deleted; `shapecrawl crawl` starts it afresh")
        return False

    async def _issue(self) -> None:
        """A loop of its own, since publishing waits for room and applying a result never may."""
        timers_at = 0.0
        while True:
            while not self._confirmed():  # Another indexer may be issuing the same URLs.
                await asyncio.sleep(TIMER_SECONDS)
            self._news.clear()
            async with self._state.locked() as parts:
                now, running = time.time(), self._running(parts)
                if now >= timers_at:
                    timers_at = now + TIMER_SECONDS
                    for name in running:
                        await parts.admission.review(self._crawls.current(name))
                    await parts.dispatcher.requeue_due(running, now)
                await parts.refetcher.review(running)
                await parts.blocks.review(running)
                revisits_at = await parts.revisits.advance(running, now)
                rows = await parts.dispatcher.choose(running, now)
                tasks, frontier = await parts.dispatcher.tasks(rows, now), parts.crawl_db.frontier
                self._tasks_out = len(frontier.leases)
                self._steering = bool(frontier.focuses) or any(
                    self._crawls.current(one).sees for one in running
                )
                wake_at = min(timers_at, revisits_at, frontier.next_alarm() or timers_at)
            if tasks:
                grace = self._settings.drain_seconds if self._settings.clustered else 0
                await shield_with_grace(self._send(tasks, rows, now), grace)
            else:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wake_at - time.time()):
                        await self._news.wait()

    async def _send(self, tasks: Sequence[Record], rows: Sequence[UrlRow], now: float) -> None:
        """Broken off between its two steps, it would have the tasks issued and fetched again."""

        async def mark() -> None:
            async with self._state.locked() as parts:
                await parts.dispatcher.mark_leased(rows, now)

        await retry_while_unavailable(self.name, partial(self._bus.publish, tasks))
        await retry_while_unavailable(self.name, mark)

    def _running(self, parts: Components) -> list[str]:
        names = parts.crawl_db.counters.crawls if self._only is None else self._only
        return [name for name in sorted(names) if self._crawls.runs(name)]

    async def _learn(self) -> None:
        await Examples(self._state, self._bus, self._store, self._crawls, self._settings).run(self._only)

    async def _do_chores(self) -> None:
        """One at a time, so that a crawl is never ranked or recorded while it is deleted."""
        chores = (
            Deleter(self._state, self._store, self._crawls),
            Ranker(self._state, self._store, self._settings.rank_memory),
            Recorder(self._state, self._store, self._crawls),
        )
        while True:
            for chore in chores:
                await chore.advance()
            await asyncio.sleep(self._pause())

    async def _list_images(self) -> None:
        """One loop, so that an image is never listed while it is being discarded."""
        store, shard, settings = self._store, self._state.shard, self._settings
        plan = partial(planning.plan_for_listed, store, settings=settings)
        while True:
            started = time.monotonic()
            full = [
                await image_outbox.refresh_listings(
                    store, self._bus, shard, settings.grace_hours * 3600, plan
                )
                == image_outbox.BATCH,
                await discard.discard_due(store, shard) == discard.BATCH,
                await files.settle_arrivals(store, shard, settings.retention_hours * 3600) == files.BATCH,
            ]
            if not any(full):
                # An image with very many URLs is slow to sum up, and may be dirty again at every turn.
                await asyncio.sleep(min(max(self._pause(), 2 * (time.monotonic() - started)), 10))

    async def _enrich(self) -> None:
        shard = self._state.shard
        dispatcher = JobDispatcher(self._store, self._bus, shard, self._crawls, self._settings)
        if not self._settings.clustered:
            await dispatcher.take_back_leases()
        while True:
            self._job_news.clear()
            busy = await planning.advance_reprocessing(self._store, shard, self._settings)
            if self._enriching and self._confirmed() and await dispatcher.advance():
                busy = True
            if not busy:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._pause()):
                        await self._job_news.wait()

    async def _look(self) -> None:
        lookout = Lookout(self._state, self._bus, self._store, self._crawls, self._settings)
        while True:
            if changed := await lookout.advance(self._only):
                self._news.set()
                self._job_news.set()
            await asyncio.sleep(0 if changed else TIMER_SECONDS)

    async def _recheck(self) -> None:
        while True:
            async with self._state.locked() as parts:
                looked_at = await parts.rechecks.advance()
            if looked_at:
                self._news.set()
            await asyncio.sleep(0 if looked_at else self._pause())
