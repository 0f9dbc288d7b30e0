"""Which offsets may be committed when records finish out of order."""

from shapecrawl_runtime.bus.interface import Offsets, Partition
from shapecrawl_schemas.records import Record


class OffsetTracker:
    def __init__(self) -> None:
        self._next: dict[Partition, int] = {}
        self._open: dict[Partition, set[int]] = {}

    def taken(self, record: Record) -> None:
        partition = record.topic, record.partition
        self._open.setdefault(partition, set()).add(record.offset)
        self._next[partition] = record.offset + 1

    def finished(self, record: Record) -> None:
        self._open[record.topic, record.partition].discard(record.offset)

    def committable(self) -> Offsets:
        """In each partition, the first record that is not finished."""
        return {partition: min(self._open[partition], default=end) for partition, end in self._next.items()}
