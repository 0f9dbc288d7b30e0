"""Waiting for the services to finish something. Only reads, so any process may."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from shapecrawl_control.progress import has_work, read_counters
from shapecrawl_control.watches import wait_for_matches
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.services import GROUPS
from shapecrawl_schemas.topics import Topic
from shapecrawl_store.interface import Above, Between, Store, Where
from shapecrawl_store.table import Table
from shapecrawl_store.tables import ARRIVALS, LISTINGS, RECHECKS

_POLL_SECONDS = 0.1
# Long enough for every indexer to have noticed a wider scope.
_QUIET_SECONDS = 1.0
# Other crawls may keep asking for rechecks, which are not ours to wait for.
_MOST_ROUNDS = 12


async def wait_for_pass(store: Store, bus: Bus | None, settings: Settings, crawl: str) -> None:
    """Until two looks find no work, with no activity between them and all earlier results applied.

    Whoever watches another process's data folder has no bus, and goes by the quiet alone.
    """

    async def idle() -> bool:
        return not await has_work(store, crawl, time.time(), settings.horizon)

    while True:
        before = await read_counters(store, crawl)
        if await idle():
            if bus:
                await caught_up(bus, "indexer")
            await _drained(store, RECHECKS, "at")  # A recheck may queue a URL again.
            await asyncio.sleep(_QUIET_SECONDS if settings.clustered or not bus else 0)
            if await idle() and await read_counters(store, crawl) == before:
                if bus and settings.clustered:
                    await caught_up(bus, "originals")
                await wait_until_listed(store)
                if not settings.clustered:
                    await wait_for_matches(store)
                return
        await asyncio.sleep(2 * _POLL_SECONDS)


async def wait_for_added(bus: Bus, store: Store, *, clustered: bool = False) -> None:
    """Until all that is on `images.found` now has been stored and listed."""
    await caught_up(bus, "shaper")
    if clustered:  # Embedded, the shaper's stage stores the originals too.
        await caught_up(bus, "originals")
    await caught_up(bus, "indexer")
    await wait_until_listed(store)
    if not clustered:  # A cluster need not have a watcher.
        await wait_for_matches(store)


async def caught_up(bus: Bus, group: str, only: Sequence[Topic[Any]] = ()) -> None:
    """Until the group has finished every record that its topics, or `only` those, hold now."""
    topics = [topic.name for topic in only] or GROUPS[group].reads
    ends = await bus.end_offsets(topics)
    while True:
        committed = await bus.committed(group, topics)
        if all(committed.get(partition, 0) >= end for partition, end in ends.items()):
            return
        await asyncio.sleep(_POLL_SECONDS)


async def wait_until_listed(store: Store) -> None:
    """Until what has been stored so far has taken effect on listings, URLs and files."""
    for _ in range(_MOST_ROUNDS):
        rechecked = await _drained(store, RECHECKS, "at")
        await _drained(store, LISTINGS, "dirty")
        await _none_left(store, LISTINGS, {"discard_at": Between(0, time.time())})
        await _none_left(store, ARRIVALS, {"check_at": 0})
        # A recheck can lead to others, and so can a discarded image.
        if not rechecked and not await store.find(RECHECKS, {}, limit=1):
            return


async def _drained(store: Store, table: Table[Any], mark: str) -> bool:
    """Until the rows that are marked now have been handled. Returns whether there were any."""
    newest = await store.find(table, {mark: Above(0)}, order=[f"-{mark}"], limit=1)
    if newest:
        await _none_left(store, table, {mark: Between(0, getattr(newest[0], mark))})
    return bool(newest)


async def _none_left(store: Store, table: Table[Any], where: Where) -> None:
    while await store.find(table, where, limit=1):
        await asyncio.sleep(_POLL_SECONDS)
