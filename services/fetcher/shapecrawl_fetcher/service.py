"""The fetcher: a task in, exactly one result out."""

import math
import time
from collections.abc import Sequence
from functools import partial

from aiohttp.abc import AbstractResolver

from shapecrawl_fetcher.base.gathering import Gathering
from shapecrawl_fetcher.base.memory_budget import MemoryBudget, Reservation
from shapecrawl_fetcher.fetch import Fetcher, Visit
from shapecrawl_fetcher.http.client import Client
from shapecrawl_fetcher.http.credentials import read_credentials
from shapecrawl_fetcher.http.identity import Identity
from shapecrawl_fetcher.http.sniffing import Wanted
from shapecrawl_fetcher.inline import inline_result
from shapecrawl_fetcher.politeness.bandwidth import Bandwidth
from shapecrawl_fetcher.politeness.gate import Gate, Ticket
from shapecrawl_fetcher.politeness.pacing import Pacing
from shapecrawl_fetcher.results import Result, seed_result, unusable, visit_result
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.service.stage import Assignment, Delivery, LeftToNextOwner, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.crawls import ALL_CRAWLS
from shapecrawl_schemas.topics import URLS_TODO
from shapecrawl_schemas.urls import Task
from shapecrawl_web.image_urls import is_inline
from shapecrawl_web.urls import origin_of, resolve


class FetcherStage(Stage):
    name = "fetcher"
    topics = (URLS_TODO,)

    def __init__(
        self, bus: Bus, crawls: CrawlConfigs, settings: Settings, resolver: AbstractResolver | None = None
    ) -> None:
        # Most tasks only wait for their host, and must not keep other hosts' tasks in the topic.
        self.concurrency = max(4096, 2 * settings.window, 2 * settings.connections)
        self._bus = bus
        self._crawls = crawls
        self._settings = settings
        self._resolver = resolver
        self._identity = Identity(read_credentials(settings.credentials))
        self._pacing = Pacing()
        # A cluster's fetcher outlives each pass.
        self._gate = Gate(self._pacing, horizon=math.inf if settings.clustered else settings.horizon)
        self._memory = MemoryBudget(settings.connections)
        self._gathering = Gathering()
        self._share = 0.0
        self._client: Client | None = None
        self._fetcher: Fetcher
        self._labels = metrics.FetcherLabels(settings.opt_outs, crawls.runs)

    async def assigned(self, assignment: Assignment) -> None:
        if self._client is None:
            self._client = Client(self._settings, self._resolver)
            bandwidth = Bandwidth(self._bytes_a_second)
            self._fetcher = Fetcher(
                self._client, self._gate, self._pacing, bandwidth, self._settings, self._identity
            )
        self._share = len(assignment.partitions) / await self._bus.partitions(URLS_TODO.name)
        self._gate.open(assignment.confirmed)

    def revoking(self) -> None:
        self._gate.shut()
        # Transfers that are held back would outlast the drain, and be made again by the next owner.
        self._share = 0.0

    def _bytes_a_second(self) -> float | None:
        """None for no cap."""
        bandwidth = self._crawls.current(ALL_CRAWLS).bandwidth
        if not bandwidth or not self._share:
            return None
        return bandwidth * self._share

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def handle(self, batch: Sequence[Delivery[Task]]) -> None:
        for delivery in batch:
            if delivery.event.visit is None and not delivery.event.resource:
                await self._publish(seed_result(delivery.event, time.time()), delivery.event)
            else:
                await self._answer(delivery.event)

    async def _answer(self, task: Task) -> None:
        url = resolve(task.url)
        if url is None:
            raise unusable(task)
        written = resolve(task.written) if task.written else None
        # The task came here, and is paced, by its own URL's host.
        url = written if written and origin_of(written) == origin_of(url) else url
        crawl = (await self._crawls.at_revision(task.crawl, task.revision)).settings
        if is_inline(task.url):
            await self._publish(inline_result(task, crawl, time.time()), task)
            return
        ticket = Ticket(task, partial(self._crawls.runs, task.crawl), Reservation(self._memory))
        visit = Visit(
            url, ticket, Wanted(task.kind, crawl.images, seed=task.kind == "page" and task.page is None)
        )
        try:
            await self._fetcher.fetch(visit)
            # A browser may be waiting for this answer, or another request for its place.
            await self._gathering.join(urgent=bool(task.resource) or not ticket.reservation.has_free_place)
            if self._gate.ousted and visit.ended and visit.ended.outcome == "deferred":
                # Our answer would close the visit before the new owner's, whose request would be wasted.
                raise LeftToNextOwner
            metrics.FETCHED_BYTES.labels(self._labels.of(task.crawl), task.kind).inc(len(visit.body))
            if visit.transfer and visit.transfer.started_at is not None:
                metrics.REQUESTS.labels(task.kind).observe(max(visit.transfer.seconds, 0))
            await self._publish(visit_result(visit, crawl, time.time()), task)
        finally:
            ticket.reservation.release()

    async def _publish(self, result: Result, task: Task) -> None:
        # An outage is waited out here, since the loop's own retry would ask the site again.
        await retry_while_unavailable(self.name, partial(self._bus.publish, [result.record]))
        metrics.FETCHES.labels(self._labels.of(task.crawl), result.outcome, result.reason).inc()
        if result.outcome == "failed":
            metrics.ERRORS.labels(self.name, result.reason).inc()
