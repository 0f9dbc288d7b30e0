"""Waiting for the services to finish something. Only reads, so any process may."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from shapecrawl_runtime.bus import Bus
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.topics import CRAWLS_CONFIG, IMAGES_FOUND, INDEXER_TOPICS, Topic
from shapecrawl_store.interface import Above, Store
from shapecrawl_store.progress import has_work, read_tallies
from shapecrawl_store.tables import LISTINGS

_POLL_SECONDS = 0.1
# Long enough for every indexer to have noticed a wider scope.
_QUIET_SECONDS = 1.0


async def wait_for_pass(store: Store, bus: Bus | None, settings: Settings, crawl: str) -> None:
    """Until two looks find no work, with no activity between them and all earlier results applied.

    Whoever watches another process's data folder has no bus, and goes by the quiet alone.
    """

    async def idle() -> bool:
        return not await has_work(store, crawl, time.time(), settings.horizon)

    while True:
        before = await read_tallies(store, crawl)
        if await idle():
            if bus:
                await caught_up(bus, "indexer", (*INDEXER_TOPICS, CRAWLS_CONFIG))
            await asyncio.sleep(_QUIET_SECONDS if settings.clustered or not bus else 0)
            if await idle() and await read_tallies(store, crawl) == before:
                if bus and settings.clustered:
                    await caught_up(bus, "originals", [IMAGES_FOUND])
                return await wait_until_listed(store)
        await asyncio.sleep(2 * _POLL_SECONDS)


async def wait_for_added(bus: Bus, store: Store, *, clustered: bool = False) -> None:
    """Until all that is on `images.found` now has been stored and listed."""
    await caught_up(bus, "shaper", [IMAGES_FOUND])
    if clustered:  # Embedded, the shaper's stage stores the originals too.
        await caught_up(bus, "originals", [IMAGES_FOUND])
    await caught_up(bus, "indexer", INDEXER_TOPICS)
    await wait_until_listed(store)


async def caught_up(bus: Bus, group: str, topics: Sequence[Topic[Any]]) -> None:
    names = [topic.name for topic in topics]
    ends = await bus.end_offsets(names)
    while True:
        committed = await bus.committed(group, names)
        if all(committed.get(partition, 0) >= end for partition, end in ends.items()):
            return
        await asyncio.sleep(_POLL_SECONDS)


async def wait_until_listed(store: Store) -> None:
    """Until the listings that are dirty now have been brought up to date."""
    newest = await store.find(LISTINGS, {"dirty": Above(0)}, order=["-dirty"], limit=1)
    while newest:
        oldest = await store.find(LISTINGS, {"dirty": Above(0)}, order=["dirty"], limit=1)
        if not oldest or oldest[0].dirty > newest[0].dirty:
            return
        await asyncio.sleep(_POLL_SECONDS)
