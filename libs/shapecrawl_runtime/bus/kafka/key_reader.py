"""Reads the keys of a topic outside any group, from a position that the caller keeps."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import OffsetOutOfRangeError

from shapecrawl_runtime.bus.kafka.clients import (
    CONNECT_SECONDS,
    client_options,
    our_errors,
    start,
    start_admin,
    stop,
)
from shapecrawl_runtime.bus.kafka.topic_ids import id_and_partitions
from shapecrawl_runtime.bus.position import Gap, Position
from shapecrawl_runtime.settings import Settings

_BATCH_RECORDS = 200


class KeyReader:
    """It connects when it is first used, and again after an error."""

    def __init__(self, settings: Settings, topic: str) -> None:
        self._settings = settings
        self._topic = settings.prefix + topic
        self._admin: AIOKafkaAdminClient | None = None
        self._consumer: AIOKafkaConsumer | None = None
        self._layout = "", 0
        # Where the consumer stands. A seek would drop what it has fetched ahead.
        self._next: dict[TopicPartition, int] = {}

    async def end(self) -> Position:
        async with self._connected() as (admin, consumer):
            layout = await id_and_partitions(admin, self._topic)
            partitions = [TopicPartition(self._topic, number) for number in range(layout[1])]
            if layout != self._layout:
                await consumer.topics()  # Renews what it knows of the partitions.
                consumer.assign(partitions)
                consumer.pause(*partitions)
                self._layout, self._next = layout, {}
            ends = await consumer.end_offsets(partitions)
        return Position(layout[0], {partition.partition: offset for partition, offset in ends.items()})

    async def read(self, since: Position, end: Position) -> AsyncIterator[tuple[set[str], Position]]:
        """Batches of keys, each with the position after it, up to what `end` has just returned.

        Any missing offset is a `Gap`: compaction may have dropped a tombstone there, and with it the key.
        """
        if since.log != end.log or any(at > end.offsets.get(n, 0) for n, at in since.offsets.items()):
            raise Gap
        offsets = dict.fromkeys(end.offsets, 0) | since.offsets
        while behind := {number: at for number, at in offsets.items() if at < end.offsets[number]}:
            keys, reached = await self._fetch(behind)
            offsets |= reached
            yield keys, Position(end.log, dict(offsets))

    async def _fetch(self, offsets: dict[int, int]) -> tuple[set[str], dict[int, int]]:
        wanted = {TopicPartition(self._topic, number): offset for number, offset in offsets.items()}
        keys: set[str] = set()
        reached = dict(offsets)
        async with self._connected() as (_, consumer):
            consumer.resume(*wanted)
            try:
                for partition, offset in wanted.items():
                    if self._next.get(partition) != offset:
                        consumer.seek(partition, offset)
                self._next = {}
                while reached == offsets:
                    batches = await consumer.getmany(*wanted, timeout_ms=200, max_records=_BATCH_RECORDS)
                    for partition in wanted:
                        records = batches.get(partition, [])
                        keys.update(record.key.decode(errors="replace") for record in records if record.key)
                        reached[partition.partition] += len(records)
                        if await consumer.position(partition) != reached[partition.partition]:
                            raise Gap
                self._next = {partition: reached[partition.partition] for partition in wanted}
            except OffsetOutOfRangeError:
                raise Gap from None
            finally:
                # Or its fetches would wait on the connection, in the way of the next question.
                consumer.pause(*wanted)
        return keys, reached

    async def close(self) -> None:
        clients = [client for client in (self._admin, self._consumer) if client is not None]
        self._admin, self._consumer, self._layout, self._next = None, None, ("", 0), {}
        await asyncio.gather(*map(stop, clients))

    @contextlib.asynccontextmanager
    async def _connected(self) -> AsyncIterator[tuple[AIOKafkaAdminClient, AIOKafkaConsumer]]:
        try:
            with our_errors(self._settings):
                async with asyncio.timeout(3 * CONNECT_SECONDS):
                    self._admin = self._admin or await start_admin(self._settings)
                    self._consumer = self._consumer or await start(self._new_consumer())
                    yield self._admin, self._consumer
        except Gap:
            raise
        except Exception:
            await self.close()
            raise

    def _new_consumer(self) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(
            **client_options(self._settings),
            enable_auto_commit=False,
            auto_offset_reset="none",
            fetch_max_wait_ms=100,
            fetch_max_bytes=self._settings.max_record_bytes,
            request_timeout_ms=CONNECT_SECONDS * 1000,
            retry_backoff_ms=20,
        )
