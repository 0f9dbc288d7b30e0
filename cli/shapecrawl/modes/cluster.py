"""A cluster, seen from outside: the command submits work and watches the store."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from shapecrawl.base import terminal
from shapecrawl.modes.pipeline import Pipeline
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.topics import IMAGES_FOUND, INDEXER_TOPICS, PAGES_RAW, URLS_TODO, Topic
from shapecrawl_store.factory import open_store

_INPUTS: dict[str, tuple[Topic[Any], ...]] = {
    "fetcher": (URLS_TODO,),
    "parser": (PAGES_RAW,),
    "shaper": (IMAGES_FOUND,),
    "indexer": INDEXER_TOPICS,
}


@dataclass(frozen=True)
class Backlog:
    done: int
    waiting: int


async def backlogs(bus: Bus) -> dict[str, Backlog]:
    """The records that each service has finished, and those that wait for it."""
    found = {}
    for service, topics in _INPUTS.items():
        names = [topic.name for topic in topics]
        done = sum((await bus.committed(service, names)).values())
        found[service] = Backlog(done, sum((await bus.end_offsets(names)).values()) - done)
    return found


@contextlib.asynccontextmanager
async def cluster_pipeline(settings: Settings) -> AsyncIterator[Pipeline]:
    async with contextlib.AsyncExitStack() as held:
        bus = await KafkaBus.connect(settings)
        held.push_async_callback(bus.close)
        store = await open_store(settings, write=False)
        held.push_async_callback(store.close)
        crawls = CrawlConfigs(bus)
        async with asyncio.TaskGroup() as tasks:
            helpers = [tasks.create_task(job) for job in (crawls.run(), _report_idle_services(bus, settings))]
            await crawls.loaded.wait()
            yield Pipeline(settings, bus, store, crawls)
            for helper in helpers:
                helper.cancel()


async def _report_idle_services(bus: Bus, settings: Settings) -> None:
    reported: set[str] = set()
    earlier: dict[str, Backlog] = {}
    await asyncio.sleep(1)
    while True:
        latest = await retry_while_unavailable(metrics.CONTROL, partial(backlogs, bus))
        for service, before in earlier.items():
            if before.waiting and latest[service].done == before.done and service not in reported:
                reported.add(service)
                warn = log.warning if settings.log_format == "json" else terminal.warn
                warn(
                    f"No {service} seems to be running: none has finished a record for "
                    f"{settings.session_timeout:g} s, with {latest[service].waiting:,} waiting. "
                    f"Start `shapecrawl run {service}` with the same settings. The work stays submitted."
                )
        earlier = latest
        await asyncio.sleep(settings.session_timeout)
