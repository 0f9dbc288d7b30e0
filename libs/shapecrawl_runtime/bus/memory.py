"""The embedded bus: a bounded queue for each group, and one partition of each topic.

Nothing is kept for a group that has not subscribed, and nothing is delivered twice: the store is
the truth, and a start reissues what was in flight.
"""

import asyncio
import contextlib
import math
from collections import Counter, deque
from collections.abc import AsyncGenerator, Container, Mapping, Sequence

from shapecrawl_runtime.bus.interface import Lags, Listener, Offsets, Partition, Subscription, check_sizes
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.tracing import note_published
from shapecrawl_schemas.records import Record
from shapecrawl_schemas.topics import CRAWLS_CONFIG, TOPICS

_QUEUE_BYTES = 32 * 2**20
_SHARE_FOR_BODIES = 0.25


class _Queue:
    def __init__(self, topics: Sequence[str], capacity: int) -> None:
        self.topics = topics
        self.committed: dict[Partition, int] = {}
        self.closed = False
        self._capacity = capacity
        self._records: deque[Record] = deque()
        self._bytes = 0
        self._filled = asyncio.Event()
        self._brimming = asyncio.Event()
        self._emptied = asyncio.Event()
        self._line = asyncio.Lock()

    @property
    def full(self) -> bool:
        return not self.closed and (len(self._records) >= self._capacity or self._bytes >= _QUEUE_BYTES)

    async def wait_for_space(self) -> None:
        # Only the first in line is woken, or each record taken would wake a hundred senders.
        async with self._line:
            while self.full:
                self._emptied.clear()
                await self._emptied.wait()

    def put(self, record: Record) -> None:
        self._records.append(record)
        self._bytes += len(record.value or b"")
        self._filled.set()
        if self.full:
            self._brimming.set()

    async def poll(self, most: int, timeout: float) -> list[Record]:
        if not self._records:
            self._filled.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await self._filled.wait()
        taken = [self._records.popleft() for _ in range(min(most, len(self._records)))]
        self._bytes -= sum(len(record.value or b"") for record in taken)
        self._emptied.set()
        return taken

    async def gather(self, seconds: float) -> None:
        if not self.full:
            self._brimming.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._brimming.wait()

    async def keep_alive(self) -> None:
        pass

    async def commit(self, offsets: Offsets) -> bool:
        self.committed.update(offsets)
        return True

    async def close(self) -> None:
        self.closed = True
        self._emptied.set()


class MemoryBus:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._groups: dict[str, _Queue] = {}
        self._followers: list[_Queue] = []
        self._ends: Counter[str] = Counter()
        # Of the compacted topics only this one is small enough to keep; images are in the store.
        self._configs: dict[bytes | None, Record] = {}

    async def publish(self, records: Sequence[Record], *, urgent: bool = False) -> None:
        check_sizes(records, self._settings.max_record_bytes)
        for record in records:
            readers = [
                queue
                for queue in (*self._groups.values(), *self._followers)
                if record.topic in queue.topics and not queue.closed
            ]
            while not urgent and any(queue.full for queue in readers):
                full = next(queue for queue in readers if queue.full)
                await full.wait_for_space()
            record = Record(
                record.topic, record.key, record.value, record.headers, 0, self._ends[record.topic]
            )
            self._ends[record.topic] += 1
            if record.topic == CRAWLS_CONFIG.name:
                self._configs[record.key] = record
            for queue in readers:
                queue.put(record)
            note_published([record])

    async def subscribe(self, group: str, topics: Sequence[str], listener: Listener) -> Subscription:
        # A stop waits for the pages and images in a queue, each of which is much more work than a result.
        share = _SHARE_FOR_BODIES if any(TOPICS[topic].carries_body for topic in topics) else 1
        queue = self._groups[group] = _Queue(topics, math.ceil(share * self._settings.queue_size))
        queue.committed.update(await self.end_offsets(topics))
        await listener.assigned(frozenset((topic, 0) for topic in topics))
        return queue

    async def follow(self, topic: str) -> AsyncGenerator[list[Record], None]:
        queue = _Queue([topic], self._settings.queue_size)
        self._followers.append(queue)
        try:
            yield list(self._configs.values()) if topic == CRAWLS_CONFIG.name else []
            while True:
                records = await queue.poll(self._settings.queue_size, timeout=60)
                if records:
                    yield records
        finally:
            self._followers.remove(queue)
            await queue.close()

    async def partitions(self, topic: str) -> int:
        return 1

    async def end_offsets(self, topics: Sequence[str]) -> Offsets:
        return {(topic, 0): self._ends[topic] for topic in topics}

    async def committed(self, group: str, topics: Sequence[str]) -> Offsets:
        known = self._groups[group].committed if group in self._groups else {}
        return {(topic, 0): known.get((topic, 0), 0) for topic in topics}

    async def lags(self, inputs: Mapping[str, Sequence[str]], optional: Container[str] = ()) -> Lags:
        # Here nothing is kept for a group that has not subscribed, so nothing waits for it.
        return {
            (group, topic): self._ends[topic] - self._groups[group].committed.get((topic, 0), 0)
            for group in inputs.keys() & self._groups.keys()
            for topic in inputs[group]
        }

    async def close(self) -> None:
        for queue in (*self._groups.values(), *self._followers):
            await queue.close()
