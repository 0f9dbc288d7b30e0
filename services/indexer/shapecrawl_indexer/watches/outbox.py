"""Announcing stored matches on `watches.matched`, and reporting what waits for the watchers."""

import asyncio
import time

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import WATCHES_MATCHED
from shapecrawl_store.interface import AtMost, Change, Store
from shapecrawl_store.tables.watches import MATCHES, NEWS

_BATCH = 200
_POLL_SECONDS = 0.25
_GAUGE_SECONDS = 15


async def announce_matches(store: Store, bus: Bus, shard: Shard) -> None:
    """A match is marked only after the acknowledgement, so a crash repeats it, under the same id."""
    while True:
        rows = await store.find(MATCHES, {"announced": False, "slot": shard}, limit=_BATCH)
        if rows:
            await bus.publish([encode(WATCHES_MATCHED, row.sha256, row.match) for row in rows])
            await store.update(MATCHES, [Change(row.id, {"announced": True}) for row in rows])
        if len(rows) < _BATCH:
            await asyncio.sleep(_POLL_SECONDS)


async def report_backlog(store: Store, shard: Shard) -> None:
    """Until the partitions go. The indexer tells it, since a dead watcher cannot."""
    try:
        while True:
            now = time.time()
            oldest = await store.find(NEWS, {"due": AtMost(now), "slot": shard}, order=["due"], limit=1)
            metrics.WATCH_DELAY.set(now - oldest[0].due if oldest else 0)
            pending = await store.count(MATCHES, {"delivery": "pending", "slot": shard})
            metrics.WEBHOOKS_WAITING.set(sum(pending.values()))
            await asyncio.sleep(_GAUGE_SECONDS)
    finally:
        metrics.WATCH_DELAY.set(0)
        metrics.WEBHOOKS_WAITING.set(0)
