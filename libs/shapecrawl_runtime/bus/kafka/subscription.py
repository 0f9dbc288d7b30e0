"""One member of a consumer group.

aiokafka would jump in silence over records that Kafka deleted before the group read them. Here it raises
instead, and the jump is logged, counted and committed, so that it is reported once.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError

from shapecrawl_runtime.bus.interface import Listener, Offsets
from shapecrawl_runtime.bus.kafka.clients import our_errors, stop
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.records import Record
from shapecrawl_schemas.topics import TOPICS

_NO_PARTITION = TopicPartition("", 0)

LogStarts = Callable[[list[TopicPartition]], Awaitable[dict[TopicPartition, int]]]


def records_of(batches: dict[TopicPartition, list[Any]], prefix: str) -> list[Record]:
    return [
        Record(
            message.topic.removeprefix(prefix),
            message.key,
            message.value,
            {name: value or b"" for name, value in message.headers},
            message.partition,
            message.offset,
        )
        for messages in batches.values()
        for message in messages
    ]


class KafkaSubscription(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        group: str,
        listener: Listener,
        log_starts: LogStarts,
        settings: Settings,
    ) -> None:
        self._consumer = consumer
        self._group = group
        self._listener = listener
        self._log_starts = log_starts
        self._settings = settings
        self._rebalances = 0
        self._skipped_to: dict[TopicPartition, int] = {}
        self.chore: asyncio.Task[None] | None = None
        """Cancelled when the subscription closes."""

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        await self._listener.revoked()

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._rebalances += 1
        self._skipped_to = {}
        prefix = self._settings.prefix
        await self._listener.assigned(
            frozenset((topic.removeprefix(prefix), number) for topic, number in assigned)
        )

    async def poll(self, most: int, timeout: float) -> list[Record]:
        batches = {}
        with our_errors(self._settings):
            try:
                batches = await self._consumer.getmany(timeout_ms=int(timeout * 1000), max_records=most)
            except NoOffsetForPartitionError as error:
                await self._go_to_start(error.args[0], None)
            except OffsetOutOfRangeError as error:
                for partition, offset in error.args[0].items():
                    await self._go_to_start(partition, offset)
        return records_of(batches, self._settings.prefix)

    async def gather(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def keep_alive(self) -> None:
        # It counts as a poll, and can return nothing.
        with our_errors(self._settings):
            await self._consumer.getmany(_NO_PARTITION)

    async def commit(self, offsets: Offsets) -> bool:
        prefix = self._settings.prefix
        places = {TopicPartition(prefix + topic, number): at for (topic, number), at in offsets.items()}
        for partition, start in self._skipped_to.items():
            places[partition] = max(places.get(partition, 0), start)
        return await self._commit(places)

    async def _commit(self, places: dict[TopicPartition, int]) -> bool:
        try:
            async with asyncio.timeout(self._settings.session_timeout):
                if not places:
                    # aiokafka sends no empty commit, so membership is proved by repeating an old one.
                    partition = min(self._consumer.assignment(), default=None)
                    if partition is None:
                        return False
                    places = {partition: await self._consumer.committed(partition) or 0}
                await self._consumer.commit(places)
        except (KafkaError, TimeoutError) as error:
            log.debug("commit failed", error=repr(error))
            return False
        return True

    async def close(self) -> None:
        if self.chore:
            self.chore.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await self.chore
        await stop(self._consumer)

    async def _go_to_start(self, partition: TopicPartition, offset: int | None) -> None:
        """`offset` is where the group stood: None if it is new, or if its offsets have expired."""
        rebalances = self._rebalances
        start = (await self._log_starts([partition]))[partition]
        if rebalances != self._rebalances or partition not in self._consumer.assignment():
            return
        self._consumer.seek(partition, start)
        topic = TOPICS[partition.topic.removeprefix(self._settings.prefix)]
        place = {"stage": self._group, "topic": topic.name, "partition": partition.partition}
        lost = start - (offset or 0)
        if offset is not None and lost < 0:
            log.warning("the group's offset is past the log's end, so it reads from the start", **place)
        if lost <= 0:
            return
        self._skipped_to[partition] = start
        # Compaction keeps each key's last record, and requests are deleted only once they are applied.
        if topic.compacted or (topic.kept_for == self._group and offset is None):
            return
        cause = "they expired unread" if offset else "the group is new, or its offsets expired"
        log.error("Kafka deleted records before they were read", **place, records=lost, cause=cause)
        # At once, since the partition may have no record left whose commit would carry it.
        await self._commit({partition: start})
        metrics.LOST_RECORDS.labels(self._group, topic.name).inc(lost)
