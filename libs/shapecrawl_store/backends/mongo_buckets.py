"""Finding an indexer's share of a collection by an index.

A row's partition is its slot modulo the number of partitions. No index serves that, and the number can
change. So each document also holds its slot modulo a fixed number, its bucket. Where the number of
partitions divides that one, a share is a set of buckets. Elsewhere the buckets narrow it as far as they can.
"""

import math
from typing import Any

from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_store.table import Table

BUCKET = "bucket"
# MongoDB merges the sorted ranges of at most 200 values, and seeks once for each.
BUCKETS = 48


def indexes_of(table: Table[Any]) -> list[tuple[str, ...]]:
    return [*table.all_indexes, *((BUCKET, *index) for index in table.owned)]


def share(shard: Shard) -> dict[str, Any]:
    if len(shard.partitions) == shard.count:
        return {}
    if not shard.partitions:
        return {BUCKET: {"$in": []}}
    common = math.gcd(shard.count, BUCKETS)
    rests = {partition % common for partition in shard.partitions}
    # During an upgrade, an indexer of an earlier release still writes documents without one.
    buckets = [None, *(bucket for bucket in range(BUCKETS) if bucket % common in rests)]
    exactly = [{"slot": {"$mod": [shard.count, partition]}} for partition in sorted(shard.partitions)]
    return {BUCKET: {"$in": buckets}, "$or": exactly}
