"""Publishing to Kafka, with a bound on the bytes that wait for their acknowledgement."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from aiokafka import AIOKafkaProducer

from shapecrawl_runtime.bus.interface import RecordTooLarge
from shapecrawl_runtime.bus.kafka.clients import client_options, our_errors, start, stop
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import warn_seldom
from shapecrawl_schemas.records import Record

# aiokafka puts a batch of every partition in one request, however large. A broker hangs up on a
# request over socket.request.max.bytes (100 MiB by default), and the same request is sent for ever.
_UNACKNOWLEDGED_BYTES = 48 * 2**20
_WARNING_SECONDS = 10


class KafkaPublisher:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer: AIOKafkaProducer | None = None
        self._starting = asyncio.Lock()
        self._unacknowledged = 0
        self._released = asyncio.Event()

    async def publish(self, records: Sequence[Record]) -> None:
        with our_errors(self._settings):
            producer = await self._started()
        try:
            with our_errors(self._settings):
                sent = asyncio.gather(
                    *[await self._send(producer, record) for record in records], return_exceptions=True
                )
                # The producer retries by itself and without duplicates, which sending again would make.
                while not (await asyncio.wait([sent], timeout=_WARNING_SECONDS))[0]:
                    metrics.OUTAGES.labels(metrics.STAGE.get()).inc()
                    warn_seldom("waiting for Kafka to acknowledge", kafka=self._settings.kafka)
                for outcome in sent.result():
                    if isinstance(outcome, BaseException):
                        raise outcome
        except (Unavailable, RecordTooLarge):
            # A refused batch leaves a gap in the producer's sequence numbers, which ends it for good.
            if producer is self._producer:
                await self.close()
            raise

    async def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            await stop(producer)

    async def _send(self, producer: AIOKafkaProducer, record: Record) -> asyncio.Future[Any]:
        size = record.size
        while self._unacknowledged + size > _UNACKNOWLEDGED_BYTES:
            self._released.clear()
            await self._released.wait()
        self._unacknowledged += size
        try:
            acknowledgement: asyncio.Future[Any] = await producer.send(
                self._settings.prefix + record.topic,
                # aiokafka wants a key or a value.
                b"" if record.value is None and record.key is None else record.value,
                record.key,
                headers=list(record.headers.items()),
            )
        except BaseException:
            self._release(size)
            raise
        acknowledgement.add_done_callback(partial(self._release, size))
        return acknowledgement

    def _release(self, size: int, _acknowledgement: object = None) -> None:
        self._unacknowledged -= size
        self._released.set()

    async def _started(self) -> AIOKafkaProducer:
        async with self._starting:
            self._producer = self._producer or await start(
                AIOKafkaProducer(
                    **client_options(self._settings),
                    acks="all",
                    enable_idempotence=True,
                    linger_ms=5,
                    max_batch_size=512 * 1024,
                    max_request_size=self._settings.max_record_bytes,
                )
            )
        return self._producer
