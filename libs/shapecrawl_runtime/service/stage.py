"""What a service gives the service loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from shapecrawl_runtime.bus.interface import Partition
from shapecrawl_schemas.records import Record
from shapecrawl_schemas.topics import E, Topic


@dataclass(slots=True)
class Delivery(Generic[E]):
    event: E
    record: Record

    @property
    def body(self) -> bytes:
        return self.record.value or b""


@dataclass(frozen=True)
class Assignment:
    partitions: frozenset[Partition]
    confirmed: Callable[[], bool]
    """Whether the group has vouched for us lately. If not, others may hold these partitions by now."""


class LeftToNextOwner(Exception):
    """Raised by `handle` once the partitions are being revoked, to leave its records uncommitted."""


class Stage:
    """One step of the pipeline.

    `handle` returns once its output is acknowledged. It may run again on the same records, so its
    effects must bear repeating. `Unavailable` makes the loop wait and retry; any other exception
    but `LeftToNextOwner` makes dead letters of the records at fault.
    """

    name: str
    """Also the consumer group."""
    topics: Sequence[Topic[Any]]
    batch_size = 1
    concurrency = 1
    """Batches handled at once."""

    async def handle(self, batch: Sequence[Delivery[Any]]) -> None:
        raise NotImplementedError

    def linger(self) -> float:
        """Seconds to let records gather after a batch that was not full."""
        return 0

    async def assigned(self, assignment: Assignment) -> None:
        """Called before the first batch of these partitions."""

    async def work(self) -> None:
        """Runs beside `handle` from then on, and is cancelled when the partitions go."""

    def revoking(self) -> None:
        """The partitions are about to go: hand back what has not been started."""

    async def close(self) -> None:
        pass
