"""The bus, as services see it. Delivery is at least once, and in order within a key."""

from collections.abc import AsyncGenerator, Container, Mapping, Sequence
from typing import Protocol

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.records import Record
from shapecrawl_schemas.topics import TOPICS

Partition = tuple[str, int]
Offsets = Mapping[Partition, int]
Lags = dict[tuple[str, str], int]

# Kafka counts its own framing against a topic's limit.
_FRAMING_BYTES = 1024


class RecordTooLarge(ShapecrawlError):
    pass


class Listener(Protocol):
    """Told of a rebalance. Every partition is revoked before any is assigned."""

    async def assigned(self, partitions: frozenset[Partition]) -> None: ...

    async def revoked(self) -> None:
        """The partitions stay ours until this returns, so it may finish work and commit."""


class Subscription(Protocol):
    async def poll(self, most: int, timeout: float) -> list[Record]: ...

    async def gather(self, seconds: float) -> None:
        """Let records come for this long, but never hold up their senders."""

    async def keep_alive(self) -> None:
        """Stay in the group without taking a record."""

    async def commit(self, offsets: Offsets) -> bool:
        """Record where to resume. True proves that we were still in the group, even with no offsets."""

    async def close(self) -> None: ...


class Bus(Protocol):
    async def publish(self, records: Sequence[Record], *, urgent: bool = False) -> None:
        """Return once all are acknowledged. Urgent records do not wait for space in a queue."""

    async def subscribe(self, group: str, topics: Sequence[str], listener: Listener) -> Subscription: ...

    def follow(self, topic: str) -> AsyncGenerator[list[Record], None]:
        """Read a compacted topic outside any group: first all that it holds, then each change."""

    async def partitions(self, topic: str) -> int: ...

    async def end_offsets(self, topics: Sequence[str]) -> Offsets: ...

    async def committed(self, group: str, topics: Sequence[str]) -> Offsets: ...

    async def lags(self, inputs: Mapping[str, Sequence[str]], optional: Container[str] = ()) -> Lags:
        """Records that wait, by group and topic. An `optional` group is left out until it has first read."""

    async def close(self) -> None: ...


def check_sizes(records: Sequence[Record], max_record_bytes: int) -> None:
    for record in records:
        limit = min(TOPICS[record.topic].max_record_bytes, max_record_bytes) - _FRAMING_BYTES
        if record.size > limit:
            raise RecordTooLarge(f"a record of {record.size} bytes is over {record.topic}'s limit of {limit}")
