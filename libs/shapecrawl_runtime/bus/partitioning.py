"""Which process owns a key: the one that holds the key's partition."""

from dataclasses import dataclass
from functools import lru_cache


@lru_cache(maxsize=2**15)
def slot_of(key: str) -> int:
    """Kafka's hash of a key. Stored with a row, it tells the row's partition at any partition count."""
    # Imported here, since it brings all of the client, and most commands never ask.
    from aiokafka.partitioner import murmur2

    return int(murmur2(key.encode())) & 0x7FFFFFFF


@dataclass(frozen=True)
class Shard:
    count: int
    partitions: frozenset[int]

    def partition_of(self, key: str) -> int:
        return slot_of(key) % self.count

    def owns(self, key: str) -> bool:
        return self.partition_of(key) in self.partitions
