"""The bus on Apache Kafka. aiokafka's errors become ours here."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import Any, Self

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import KafkaError, MessageSizeTooLargeError

from shapecrawl_runtime import metrics
from shapecrawl_runtime.bus import Listener, Offsets, RecordTooLarge, Subscription, check_sizes
from shapecrawl_runtime.errors import ShapecrawlError, Unavailable
from shapecrawl_runtime.kafka_topics import ensure_topics
from shapecrawl_runtime.logs import log
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.records import Record

_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 5


@contextlib.contextmanager
def _our_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except MessageSizeTooLargeError as error:
        raise RecordTooLarge(
            "Kafka refused a record as too large. Set SHAPECRAWL_MAX_RECORD_BYTES to the broker's limit."
        ) from error
    except (KafkaError, OSError) as error:
        raise Unavailable(
            f"Cannot reach Kafka at {settings.kafka} ({type(error).__name__}). "
            "Check that the broker is running and that SHAPECRAWL_KAFKA names it."
        ) from error


async def _stop(closing: Any) -> None:
    with contextlib.suppress(KafkaError, TimeoutError):
        await asyncio.wait_for(closing, _CLOSE_SECONDS)


def _records(batches: dict[TopicPartition, list[Any]], prefix: str) -> list[Record]:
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


class _Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, listener: Listener, prefix: str) -> None:
        self._listener = listener
        self._prefix = prefix

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        await self._listener.revoked()

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        await self._listener.assigned(
            frozenset((topic.removeprefix(self._prefix), number) for topic, number in assigned)
        )


class _KafkaSubscription:
    def __init__(self, consumer: AIOKafkaConsumer, settings: Settings) -> None:
        self._consumer = consumer
        self._settings = settings

    async def poll(self, most: int, timeout: float) -> list[Record]:
        with _our_errors(self._settings):
            batches = await self._consumer.getmany(timeout_ms=int(timeout * 1000), max_records=most)
        return _records(batches, self._settings.prefix)

    async def commit(self, offsets: Offsets) -> bool:
        prefix = self._settings.prefix
        try:
            async with asyncio.timeout(self._settings.session_timeout):
                await self._consumer.commit(
                    {TopicPartition(prefix + topic, number): at for (topic, number), at in offsets.items()}
                )
        except (KafkaError, TimeoutError) as error:
            log.debug("commit failed", error=repr(error))
            return False
        return True

    async def close(self) -> None:
        await _stop(self._consumer.stop())


class KafkaBus:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: dict[str, Any] = {"bootstrap_servers": settings.kafka, "client_id": "shapecrawl"}
        self._admin: AIOKafkaAdminClient | None = None
        self._producer: AIOKafkaProducer | None = None
        self._offsets_reader: AIOKafkaConsumer | None = None
        self._starting = asyncio.Lock()
        self._partition_counts: dict[str, int] = {}

    @classmethod
    async def connect(cls, settings: Settings) -> Self:
        """Reach the brokers and create the topics that are missing."""
        bus = cls(settings)
        try:
            with _our_errors(settings):
                bus._partition_counts = await ensure_topics(await bus._started_admin(), settings)
        except BaseException:
            await bus.close()
            raise
        return bus

    async def publish(self, records: Sequence[Record], *, urgent: bool = False) -> None:
        check_sizes(records, self._settings.max_record_bytes)
        if not records:
            return
        producer: AIOKafkaProducer | None = None
        try:
            with _our_errors(self._settings):
                producer = await self._started_producer()
                acknowledgements = [
                    await producer.send(
                        self._settings.prefix + record.topic,
                        # aiokafka wants a key or a value.
                        b"" if record.value is None and record.key is None else record.value,
                        record.key,
                        headers=list(record.headers.items()),
                    )
                    for record in records
                ]
                for outcome in await asyncio.gather(*acknowledgements, return_exceptions=True):
                    if isinstance(outcome, BaseException):
                        raise outcome
        except Unavailable:
            # Some errors end an idempotent producer for good, so the next try gets a new one.
            if producer is not None and producer is self._producer:
                self._producer = None
                await _stop(producer.stop())
            raise
        for record in records:
            metrics.RECORDS_OUT.labels(record.topic).inc()

    async def subscribe(self, group: str, topics: Sequence[str], listener: Listener) -> Subscription:
        settings = self._settings
        consumer = self._consumer(
            group_id=settings.prefix + group,
            # Range gives one member the same partition number of each topic.
            partition_assignment_strategy=(RangePartitionAssignor,),
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=int(settings.session_timeout * 100),
            rebalance_timeout_ms=int((settings.fetch_timeout + settings.work_timeout) * 1000),
            request_timeout_ms=int((settings.fetch_timeout + settings.work_timeout + 5) * 1000),
        )
        consumer.subscribe(
            [settings.prefix + topic for topic in topics], listener=_Rebalances(listener, settings.prefix)
        )
        with _our_errors(settings):
            await self._start(consumer, seconds=None)
        return _KafkaSubscription(consumer, settings)

    async def follow(self, topic: str) -> AsyncGenerator[list[Record], None]:
        consumer = self._consumer(fetch_max_wait_ms=2000)
        try:
            with _our_errors(self._settings):
                await self._start(consumer)
                partitions = self._topic_partitions([topic])
                consumer.assign(partitions)
                ends = await consumer.end_offsets(partitions)
                held: list[Record] = []
                for partition, end in ends.items():
                    while await consumer.position(partition) < end:
                        held += _records(await consumer.getmany(timeout_ms=200), self._settings.prefix)
                yield held
                while True:
                    if batches := await consumer.getmany(timeout_ms=1000):
                        yield _records(batches, self._settings.prefix)
        finally:
            await _stop(consumer.stop())

    async def partitions(self, topic: str) -> int:
        return self._partition_counts[topic]

    async def end_offsets(self, topics: Sequence[str]) -> Offsets:
        with _our_errors(self._settings):
            reader = await self._started_offsets_reader()
            return self._unprefixed(await reader.end_offsets(self._topic_partitions(topics)))

    async def committed(self, group: str, topics: Sequence[str]) -> Offsets:
        partitions = self._topic_partitions(topics)
        with _our_errors(self._settings):
            admin, reader = await self._started_admin(), await self._started_offsets_reader()
            stored = await admin.list_consumer_group_offsets(
                self._settings.prefix + group, partitions=partitions
            )
            # A group never reads what retention has removed.
            offsets = await reader.beginning_offsets(partitions)
        for partition, commit in stored.items():
            offsets[partition] = max(offsets[partition], commit.offset)
        return self._unprefixed(offsets)

    async def close(self) -> None:
        for client in (self._producer, self._offsets_reader):
            if client is not None:
                await _stop(client.stop())
        if self._admin is not None:
            await _stop(self._admin.close())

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
            # A fetch that waits on empty partitions holds up the others on the same broker.
            "fetch_max_wait_ms": 100,
            "fetch_max_bytes": self._settings.max_record_bytes,
            # Brokers always send a first record whole, whatever its size.
            "max_partition_fetch_bytes": 2 * 2**20,
        }
        return AIOKafkaConsumer(**self._client | defaults | options)

    async def _start(self, client: Any, seconds: float | None = _CONNECT_SECONDS) -> Any:
        try:
            async with asyncio.timeout(seconds):
                await client.start()
        except BaseException as error:
            await _stop(client.close() if isinstance(client, AIOKafkaAdminClient) else client.stop())
            if isinstance(error, ValueError):
                raise ShapecrawlError("SHAPECRAWL_KAFKA must list brokers as host:port,host:port.") from error
            raise
        return client

    async def _started_admin(self) -> AIOKafkaAdminClient:
        async with self._starting:
            self._admin = self._admin or await self._start(AIOKafkaAdminClient(**self._client))
        return self._admin

    async def _started_offsets_reader(self) -> AIOKafkaConsumer:
        async with self._starting:
            self._offsets_reader = self._offsets_reader or await self._start(self._consumer())
        return self._offsets_reader

    async def _started_producer(self) -> AIOKafkaProducer:
        async with self._starting:
            self._producer = self._producer or await self._start(
                AIOKafkaProducer(
                    **self._client,
                    acks="all",
                    enable_idempotence=True,
                    linger_ms=2,
                    max_batch_size=512 * 1024,
                    max_request_size=self._settings.max_record_bytes,
                )
            )
        return self._producer
