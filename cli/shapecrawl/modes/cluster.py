"""A cluster, seen from outside: the command submits work and watches the store."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial

from shapecrawl.base import terminal
from shapecrawl.modes.pipeline import Pipeline
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.bus.kafka.clients import our_errors, start_admin
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.services import SERVICES, Group
from shapecrawl_store.factory import open_store


@dataclass(frozen=True)
class Backlog:
    done: int
    waiting: int


async def _backlog(bus: Bus, group: Group) -> Backlog:
    """The records that a group has finished, and those that wait for it."""
    done = sum((await bus.committed(group.name, group.reads)).values())
    published = sum((await bus.end_offsets(group.reads)).values())
    return Backlog(done, published - done)


async def has_members(settings: Settings, group: str) -> bool:
    with our_errors(settings):
        admin = await start_admin(settings)
        try:
            (answer,) = await admin.describe_consumer_groups([settings.prefix + group])
        finally:
            await admin.close()
    return any(found["members"] for found in answer.to_object()["groups"])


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
    """Warn once of each service that has work and does none."""
    watched = {name: service for name, service in SERVICES.items() if not service.optional}
    warn = log.warning if settings.log_format == "json" else terminal.warn
    earlier: dict[str, Backlog] = {}
    await asyncio.sleep(1)
    while True:
        for name, service in list(watched.items()):
            for group in service.groups:
                latest = await retry_while_unavailable(metrics.CONTROL, partial(_backlog, bus, group))
                before = earlier.get(group.name)
                earlier[group.name] = latest
                if before and before.waiting and latest.done == before.done:
                    warn(
                        f"No {name} seems to be running: none has finished a record for "
                        f"{settings.session_timeout:g} s, with {latest.waiting:,} waiting. "
                        f"Start `shapecrawl run {name}` with the same settings. The work stays submitted."
                    )
                    del watched[name]
                    break
        await asyncio.sleep(settings.session_timeout)
