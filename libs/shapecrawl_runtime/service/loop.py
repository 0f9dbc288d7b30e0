"""The one loop that runs every stage.

- An offset is committed only when every record before it has been handled, output acknowledged.
- No more records are taken than the stage can handle at once, so a slow stage slows its senders.
- A record that cannot be handled becomes a dead letter. An outage is waited out.
- Losing the partitions and stopping are the same: take no more, finish what is in flight, commit.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import Coroutine, Sequence
from functools import partial
from typing import Any

from shapecrawl_runtime.bus.interface import Bus, Offsets, Partition, RecordTooLarge, Subscription
from shapecrawl_runtime.service.dead_letters import give_up
from shapecrawl_runtime.service.offsets import OffsetTracker
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.service.stage import Assignment, Delivery, LeftToNextOwner, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_runtime.telemetry.redaction import redacted
from shapecrawl_runtime.telemetry.tracing import task_id, trace
from shapecrawl_runtime.workers.pool import WorkerLost
from shapecrawl_schemas.records import BadRecord, Record, decode
from shapecrawl_schemas.topics import TOPICS

_TICK = 0.1
_TICK_IN_A_CLUSTER = 0.25
_POLL_SECONDS = 1
_STALLED_SECONDS = 60
_EXCERPT_BYTES = 16 * 1024
_REASONS: dict[type[Exception], str] = {
    BadRecord: "bad_record",
    RecordTooLarge: "record_too_large",
    WorkerLost: "worker_lost",
}


class ServiceLoop:
    def __init__(self, stage: Stage, bus: Bus, settings: Settings) -> None:
        self.stage = stage
        self._bus = bus
        self._settings = settings
        self._subscription: Subscription | None = None
        self._tracker = OffsetTracker()
        self._in_flight: set[asyncio.Task[None]] = set()
        self._work: asyncio.Task[None] | None = None
        self._prepared = asyncio.Event()
        self._slot_freed = asyncio.Event()
        self._committing = asyncio.Lock()
        self._revoking = asyncio.Lock()
        self._committed: Offsets = {}
        self._confirmed_at = -math.inf
        self._turned_at = time.monotonic()
        self._stopping = asyncio.Event()
        self._fault: BaseException | None = None
        self.drain_seconds = settings.drain_seconds
        metrics.start_stage(stage.name, [topic.name for topic in stage.topics])
        self._series = metrics.StageSeries(stage.name)

    @property
    def ready(self) -> bool:
        return self._prepared.is_set() and not self._stopping.is_set()

    @property
    def alive(self) -> bool:
        """Whether this loop turns, whatever the state of the broker."""
        return time.monotonic() - self._turned_at < _STALLED_SECONDS

    async def run(self) -> None:
        """Until `stop`, and then until drained."""
        metrics.STAGE.set(self.stage.name)
        ticker, intake = self._spawn(self._tick()), self._spawn(self._subscribe_and_take())
        try:
            await self._stopping.wait()
            # Cancelled, because joining and polling have no end while the broker is away.
            await self._cancel(intake)
            await self.revoked()
        finally:
            await self._cancel(ticker, intake, self._work, *self._in_flight)
            if self._subscription:
                await self._subscription.close()
            await self.stage.close()
        if self._fault:
            raise self._fault

    def stop(self) -> None:
        self._stopping.set()

    async def assigned(self, partitions: frozenset[Partition]) -> None:
        if not self._stopping.is_set():
            log.info("partitions assigned", stage=self.stage.name, partitions=len(partitions))
            self._confirmed_at = time.monotonic()
            assignment = Assignment(partitions, partial(self._confirmed, self._tracker))
            self._work = self._spawn(self._prepare_and_work(assignment))

    async def revoked(self) -> None:
        # A stop and a rebalance may overlap, and the second must not cut the first one's drain short.
        async with self._revoking:
            if self._work is None:
                return
            # Batches that were taken a moment ago get to start, and so to be drained.
            await asyncio.sleep(0)
            prepared = self._prepared.is_set()
            self._prepared.clear()
            self.stage.revoking()
            deadline = time.monotonic() + self.drain_seconds
            await self._cancel(self._work)
            if self._in_flight and prepared:
                await asyncio.wait(self._in_flight, timeout=max(deadline - time.monotonic(), 0))
            await self._cancel(*self._in_flight)
            # Bounded with its wait for a running commit, to end within the group's rebalance timeout.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._settings.session_timeout):
                    await self._commit()
            self._work, self._tracker, self._committed = None, OffsetTracker(), {}

    def _confirmed(self, tracker: OffsetTracker) -> bool:
        """Each assignment has its own tracker, so one that has ended is never confirmed again."""
        silence = time.monotonic() - self._confirmed_at
        return tracker is self._tracker and silence < self._settings.session_timeout / 2

    async def _subscribe_and_take(self) -> None:
        topics = [topic.name for topic in self.stage.topics]
        subscribe = partial(self._bus.subscribe, self.stage.name, topics, self)
        self._subscription = await retry_while_unavailable(self.stage.name, subscribe)
        while True:
            await self._take(self._subscription)

    async def _prepare_and_work(self, assignment: Assignment) -> None:
        await retry_while_unavailable(self.stage.name, partial(self.stage.assigned, assignment))
        self._prepared.set()
        await retry_while_unavailable(self.stage.name, self.stage.work)

    async def _take(self, subscription: Subscription) -> None:
        size = self.stage.batch_size
        free = self.stage.concurrency - len(self._in_flight)
        if free <= 0:
            self._slot_freed.clear()
            if self._prepared.is_set():
                await self._slot_freed.wait()
            else:
                # A start may take any time. A member that did not poll would be expelled, and start anew.
                await retry_while_unavailable(self.stage.name, subscription.keep_alive)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self._slot_freed.wait()
            return
        records = await retry_while_unavailable(
            self.stage.name, partial(subscription.poll, free * size, _POLL_SECONDS)
        )
        for record in records:
            self._tracker.taken(record)
        for start in range(0, len(records), size):
            task = self._spawn(self._process(records[start : start + size], self._tracker))
            self._in_flight.add(task)
        if 0 < len(records) < size:
            seconds = self.stage.linger()
            if seconds:
                await subscription.gather(seconds)

    async def _process(self, records: Sequence[Record], tracker: OffsetTracker) -> None:
        series, started = self._series, time.monotonic()
        series.in_flight.inc(len(records))
        trace("taken", records)
        try:
            await self._prepared.wait()
            batch = []
            for record in records:
                try:
                    batch.append(Delivery(decode(TOPICS[record.topic], record), record))
                except BadRecord as error:
                    await self._give_up(record, error)
            if batch:
                await self._handle(batch)
        except LeftToNextOwner:
            return
        finally:
            series.in_flight.dec(len(records))
        for record in records:
            tracker.finished(record)
            series.records_in(record.topic).inc()
        trace("finished", records)
        series.handling.observe(time.monotonic() - started)
        series.last_progress.set_to_current_time()

    async def _handle(self, batch: Sequence[Delivery[Any]]) -> None:
        try:
            await retry_while_unavailable(self.stage.name, partial(self.stage.handle, batch))
        except LeftToNextOwner:
            raise
        except (Exception, asyncio.CancelledError) as error:
            # A stage can leak a cancellation that is not ours, and its records would stay open for ever.
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            if len(batch) == 1:
                await self._give_up(batch[0].record, error)
            else:
                # Halving finds the record at fault and spares the rest.
                await self._handle(batch[: len(batch) // 2])
                await self._handle(batch[len(batch) // 2 :])

    async def _give_up(self, record: Record, error: BaseException) -> None:
        name = self.stage.name
        known = next((reason for kind, reason in _REASONS.items() if isinstance(error, kind)), None)
        reason = known or "internal_error"
        detail = redacted(str(error) if known else repr(error))
        log.warning(
            "dead letter",
            stage=name,
            task=task_id(record),
            reason=reason,
            topic=record.topic,
            url=record.headers.get("ce_subject", b"").decode(errors="replace")[:200],
            detail=detail[:200],
            exc_info=None if known else error,
        )

        async def publish(max_value_bytes: int) -> None:
            records = give_up(record, name, reason, detail, max_value_bytes)
            # Urgent, because the indexer would otherwise wait for space in its own queue.
            await retry_while_unavailable(name, partial(self._bus.publish, records, urgent=True))

        try:
            await publish(self._settings.max_body_bytes)
        except RecordTooLarge:
            # The broker takes less than the settings say.
            await publish(_EXCERPT_BYTES)
        metrics.DEAD_LETTERS.labels(name, reason).inc()
        metrics.ERRORS.labels(name, reason).inc()

    async def _tick(self) -> None:
        commit: asyncio.Task[None] | None = None
        try:
            while True:
                await asyncio.sleep(_TICK_IN_A_CLUSTER if self._settings.clustered else _TICK)
                self._turned_at = time.monotonic()
                if commit is None or commit.done():
                    commit = self._spawn(self._commit())
        finally:
            await self._cancel(commit)

    async def _commit(self) -> None:
        async with self._committing:
            offsets, started = self._tracker.committable(), time.monotonic()
            # An unchanged commit is still made now and then: its success confirms our membership.
            stale = started - self._confirmed_at > self._settings.session_timeout / 6
            wanted = self._work and (stale or offsets != self._committed)
            if wanted and self._subscription and await self._subscription.commit(offsets):
                self._committed, self._confirmed_at = offsets, started

    def _spawn(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(job)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._in_flight.discard(task)
        self._slot_freed.set()
        if not task.cancelled() and task.exception():
            self._fault = self._fault or task.exception()
            self.stop()

    async def _cancel(self, *tasks: asyncio.Task[None] | None) -> None:
        running = [task for task in tasks if task and not task.done()]
        for task in running:
            task.cancel()
        with contextlib.suppress(ValueError):  # Nothing to wait for.
            await asyncio.wait(running)
