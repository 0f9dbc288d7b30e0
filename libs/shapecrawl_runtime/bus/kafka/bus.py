"""The bus on Apache Kafka.

- `publish` returns once every in-sync replica has the records. Those of one key stay in order.
- Offsets are committed only when the caller says so, and only while it is a member of its group.
- A member of a group holds the same partition numbers of all its topics.
- An outage is raised as `Unavailable`, which callers wait out.
- Topics and groups go by their plain names. SHAPECRAWL_PREFIX is added and removed here.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Container, Mapping, Sequence
from typing import Any, Self

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import GroupLoadInProgressError, NotCoordinatorForGroupError

from shapecrawl_runtime.bus.interface import Lags, Listener, Offsets, Subscription, check_sizes
from shapecrawl_runtime.bus.kafka.aiokafka_patches import SHORT_WAIT_MS
from shapecrawl_runtime.bus.kafka.clients import (
    CONNECT_SECONDS,
    client_options,
    our_errors,
    start,
    start_admin,
    stop,
)
from shapecrawl_runtime.bus.kafka.producer import KafkaPublisher
from shapecrawl_runtime.bus.kafka.subscription import KafkaSubscription, records_of
from shapecrawl_runtime.bus.kafka.topics import ensure_topics
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_runtime.telemetry.tracing import note_published
from shapecrawl_schemas.records import Record
from shapecrawl_schemas.topics import TOPICS

# A member that takes no record for this long is stuck, and leaves its partitions to the others.
MAX_POLL_SECONDS = 300
TRIM_SECONDS = 600
_RETRIES = 50
_RETRY_SECONDS = 0.1


async def _commits_of(admin: AIOKafkaAdminClient, group: str, partitions: Sequence[TopicPartition]) -> Any:
    """Waits a little for a group that is being loaded, as a consumer does by itself."""
    for _ in range(_RETRIES):
        try:
            return await admin.list_consumer_group_offsets(group, partitions=partitions)
        except (GroupLoadInProgressError, NotCoordinatorForGroupError):
            await asyncio.sleep(_RETRY_SECONDS)
    return await admin.list_consumer_group_offsets(group, partitions=partitions)


class KafkaBus:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin: AIOKafkaAdminClient | None = None
        self._publisher = KafkaPublisher(settings)
        self._offsets_reader: AIOKafkaConsumer | None = None
        self._starting = asyncio.Lock()
        self._partition_counts: dict[str, int] = {}

    @classmethod
    async def connect(cls, settings: Settings) -> Self:
        """Reach the brokers and, if the settings allow, create or update the topics."""
        bus = cls(settings)
        try:
            with our_errors(settings):
                bus._partition_counts = await ensure_topics(await bus._started_admin(), settings)
        except BaseException:
            await bus.close()
            raise
        return bus

    async def publish(self, records: Sequence[Record], *, urgent: bool = False) -> None:
        check_sizes(records, self._settings.max_record_bytes)
        if records:
            await self._publisher.publish(records)
        note_published(records)

    async def subscribe(self, group: str, topics: Sequence[str], listener: Listener) -> Subscription:
        settings = self._settings
        # A member that gives its partitions up drains, and then commits.
        rebalance_seconds = settings.drain_seconds + settings.session_timeout
        consumer = self._consumer(
            group_id=settings.prefix + group,
            # Range gives one member the same partition number of each topic.
            partition_assignment_strategy=(RangePartitionAssignor,),
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=int(settings.session_timeout * 100),
            rebalance_timeout_ms=int(rebalance_seconds * 1000),
            request_timeout_ms=int((rebalance_seconds + 5) * 1000),
            max_poll_interval_ms=MAX_POLL_SECONDS * 1000,
            auto_offset_reset="none",
        )
        subscription = KafkaSubscription(consumer, group, listener, self._log_starts, settings)
        consumer.subscribe([settings.prefix + topic for topic in topics], listener=subscription)
        with our_errors(settings):
            await start(consumer, seconds=None)
        kept = [topic for topic in topics if TOPICS[topic].kept_for == group]
        if kept:
            subscription.chore = asyncio.create_task(self._keep_trimming(group, kept))
        return subscription

    async def follow(self, topic: str) -> AsyncGenerator[list[Record], None]:
        # Asked on another connection: on this one it would queue behind a waiting fetch.
        ends = await self.end_offsets([topic])
        consumer = self._consumer(fetch_max_wait_ms=2000)
        try:
            with our_errors(self._settings):
                await start(consumer)
                partitions = self._topic_partitions([topic])
                consumer.assign(partitions)
                held: list[Record] = []
                for partition in partitions:
                    while await consumer.position(partition) < ends[topic, partition.partition]:
                        held += records_of(await consumer.getmany(timeout_ms=200), self._settings.prefix)
                yield held
                while True:
                    batches = await consumer.getmany(timeout_ms=1000)
                    if batches:
                        yield records_of(batches, self._settings.prefix)
        finally:
            await stop(consumer)

    async def kept(self, topic: str) -> AsyncGenerator[Record, None]:
        """What a topic holds now, read outside any group."""
        ends = await self.end_offsets([topic])
        consumer = self._consumer()
        try:
            with our_errors(self._settings):
                await start(consumer)
                partitions = self._topic_partitions([topic])
                consumer.assign(partitions)
                for partition in partitions:
                    while await consumer.position(partition) < ends[topic, partition.partition]:
                        async with asyncio.timeout(3 * CONNECT_SECONDS):
                            message = await consumer.getone(partition)
                        yield records_of({partition: [message]}, self._settings.prefix)[0]
        finally:
            await stop(consumer)

    async def count_kept(self, topic: str) -> int:
        """Of a topic that is not compacted."""
        with our_errors(self._settings):
            reader = await self._started_offsets_reader()
            first: dict[TopicPartition, int] = await reader.beginning_offsets(self._topic_partitions([topic]))
        return sum((await self.end_offsets([topic])).values()) - sum(first.values())

    async def partitions(self, topic: str) -> int:
        return self._partition_counts[topic]

    async def end_offsets(self, topics: Sequence[str]) -> Offsets:
        with our_errors(self._settings):
            reader = await self._started_offsets_reader()
            return self._unprefixed(await reader.end_offsets(self._topic_partitions(topics)))

    async def committed(self, group: str, topics: Sequence[str]) -> Offsets:
        partitions = self._topic_partitions(topics)
        with our_errors(self._settings):
            admin, reader = await self._started_admin(), await self._started_offsets_reader()
            stored = await _commits_of(admin, self._settings.prefix + group, partitions)
            # A group never reads what retention has removed.
            offsets = await reader.beginning_offsets(partitions)
        for partition, commit in stored.items():
            offsets[partition] = max(offsets[partition], commit.offset)
        return self._unprefixed(offsets)

    async def lags(self, inputs: Mapping[str, Sequence[str]], optional: Container[str] = ()) -> Lags:
        prefix, commits = self._settings.prefix, {}
        with our_errors(self._settings):
            admin, reader = await self._started_admin(), await self._started_offsets_reader()
            for group, topics in inputs.items():
                partitions = self._topic_partitions(topics)
                stored = await _commits_of(admin, prefix + group, partitions)
                if group not in optional or any(commit.offset >= 0 for commit in stored.values()):
                    commits[group] = stored
            partitions = list({partition for stored in commits.values() for partition in stored})
            if not partitions:
                return {}
            starts, ends = await reader.beginning_offsets(partitions), await reader.end_offsets(partitions)
        lags = {(group, topic): 0 for group in commits for topic in inputs[group]}
        for group, stored in commits.items():
            for partition, commit in stored.items():
                waiting = ends[partition] - max(starts[partition], commit.offset)
                lags[group, partition.topic.removeprefix(prefix)] += max(waiting, 0)
        return lags

    async def close(self) -> None:
        clients = filter(None, (self._offsets_reader, self._admin))
        await asyncio.gather(self._publisher.close(), *map(stop, clients))

    async def _log_starts(self, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(await (await self._started_offsets_reader()).beginning_offsets(partitions))

    async def _keep_trimming(self, group: str, topics: Sequence[str]) -> None:
        while True:
            try:
                with our_errors(self._settings):
                    await self._trim(group, topics)
            except Exception as error:
                log.warning("applied requests cannot be deleted", topics=topics, cause=str(error))
            await asyncio.sleep(TRIM_SECONDS)

    async def _trim(self, group: str, topics: Sequence[str]) -> None:
        """Delete what the group has read, once it is as old as the records that other topics drop."""
        partitions = self._topic_partitions(topics)
        admin, reader = await self._started_admin(), await self._started_offsets_reader()
        commits = await _commits_of(admin, self._settings.prefix + group, partitions)
        starts = await reader.beginning_offsets(partitions)
        cutoff_ms = max(int((time.time() - self._settings.retention_hours * 3600) * 1000), 0)
        first_young = await reader.offsets_for_times(dict.fromkeys(partitions, cutoff_ms))
        deletions = {}
        for partition, commit in commits.items():
            young = first_young[partition]
            before = min(commit.offset, young.offset) if young else commit.offset
            if before > starts[partition]:
                deletions[partition] = RecordsToDelete(before)
        if deletions:
            await admin.delete_records(deletions)

    def _topic_partitions(self, topics: Sequence[str]) -> list[TopicPartition]:
        return [
            TopicPartition(self._settings.prefix + topic, number)
            for topic in topics
            for number in range(self._partition_counts[topic])
        ]

    def _unprefixed(self, offsets: dict[TopicPartition, int]) -> Offsets:
        return {(topic.removeprefix(self._settings.prefix), n): at for (topic, n), at in offsets.items()}

    def _consumer(self, **options: Any) -> AIOKafkaConsumer:
        defaults = {
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "fetch_max_wait_ms": SHORT_WAIT_MS,
            "fetch_max_bytes": self._settings.max_record_bytes,
            # Brokers always send a first record whole, whatever its size.
            "max_partition_fetch_bytes": 2 * 2**20,
        }
        return AIOKafkaConsumer(**client_options(self._settings) | defaults | options)

    async def _started_admin(self) -> AIOKafkaAdminClient:
        async with self._starting:
            self._admin = self._admin or await start_admin(self._settings)
        return self._admin

    async def _started_offsets_reader(self) -> AIOKafkaConsumer:
        async with self._starting:
            self._offsets_reader = self._offsets_reader or await start(
                self._consumer(request_timeout_ms=CONNECT_SECONDS * 1000, retry_backoff_ms=20)
            )
        return self._offsets_reader
