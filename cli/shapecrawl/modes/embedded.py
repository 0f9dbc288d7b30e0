"""All services in this process, on the in-memory bus and SQLite.

- Every stage has subscribed before anything is published: the bus keeps nothing for a late group.
- At a stop each stage finishes what the one before it sent, so what was fetched is stored.
- An image's file is stored before it is traced, as a crash would leave nobody to store it afterwards.
- Nobody else will mend the store, so its failure ends the command instead of being waited out.
"""

import asyncio
import contextlib
import inspect
import os
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from typing import Any, cast

from shapecrawl.modes.dead_letters import DeadLetterFile
from shapecrawl.modes.pipeline import Pipeline
from shapecrawl.modes.services import Stages, probed_loops
from shapecrawl.modes.spool import SpoolReader
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.errors import PassingOutage, Unavailable
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.lag import reporting_lag
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_runtime.service.stage import Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerPool
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables import CRAWLS

# What is cut off by these is issued again at the next start.
_IN_FLIGHT_SECONDS = 3
_BACKLOG_SECONDS = 10
_TICK = 0.02


def worker_pool(settings: Settings) -> WorkerPool:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return WorkerPool(settings.workers or min(cores, 4), settings.work_timeout, settings.work_memory)


class _InTurn(Stage):
    """Two stages as one, under the second's name. The first reads only some of its topics.

    The first takes a batch at once, since its cost goes by batches, and the second each record by itself.
    """

    batch_size = 16

    def __init__(self, first: Stage, second: Stage, workers: int) -> None:
        self._first, self._second = first, second
        # One more, so that the next batch is ready when the workers are.
        self.name, self.topics, self.concurrency = second.name, second.topics, workers + 1

    async def handle(self, batch: Sequence[Delivery[Any]]) -> None:
        topics = [topic.name for topic in self._first.topics]
        if own := [delivery for delivery in batch if delivery.record.topic in topics]:
            await self._first.handle(own)
        ends = await asyncio.gather(*(self._second.handle([one]) for one in batch), return_exceptions=True)
        for failure in filter(None, ends):
            raise failure


class _Fuse:
    """Ends the command at the first failure to store something."""

    def __init__(self) -> None:
        self._faults: asyncio.Queue[str] = asyncio.Queue()

    async def blow(self, cause: str) -> None:
        self._faults.put_nowait(cause)
        # The caller is cancelled meanwhile, before it can announce a retry.
        await asyncio.sleep(1)

    async def watch(self) -> None:
        cause = await self._faults.get()
        raise ShapecrawlError(f"{cause}\nWhat was stored is safe, and the same command resumes.")


class _Fused:
    """Stands in for the store or its blob store, and blows the fuse when a call fails."""

    def __init__(self, target: object, fuse: _Fuse) -> None:
        self._target = target
        self._fuse = fuse

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._target, name)
        if name == "blobs":
            return _Fused(member, self._fuse)
        if inspect.isasyncgenfunction(member):
            return member

        async def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return await member(*args, **kwargs)
            except Unavailable as error:
                if not isinstance(error, PassingOutage):
                    await self._fuse.blow(str(error))
                raise

        # Kept, so that later calls do not come here.
        setattr(self, name, call)
        return call


@contextlib.asynccontextmanager
async def embedded_pipeline(
    settings: Settings, names: Collection[str] | None, *, fetching: bool = False, enriching: bool = False
) -> AsyncIterator[Pipeline]:
    taken_on = set(names or ())
    only = None if names is None else taken_on
    fetching = fetching or names is None or bool(names)
    enriching = enriching or fetching
    take_on = taken_on.add if fetching else lambda name: None
    async with contextlib.AsyncExitStack() as held:
        opened = await open_store(settings, write=True)
        held.push_async_callback(opened.close)
        bus = MemoryBus(settings)
        held.push_async_callback(bus.close)
        async for rows in scan(opened, CRAWLS):
            await bus.publish([encode(CRAWLS_CONFIG, row.config.name, row.config) for row in rows])
        pool = worker_pool(settings)
        held.push_async_callback(pool.close)

        fuse, crawls = _Fuse(), CrawlConfigs(bus)
        store, build = cast(Store, _Fused(opened, fuse)), Stages(settings, bus, crawls)
        stages = [
            *([build.renderer(), build.fetcher(), build.parser(pool)] if fetching else []),
            *([build.warc(fuse.blow)] if settings.warc_folder or settings.warc_upload else []),
            _InTurn(build.originals(store), build.shaper(pool), pool.size),
            *([build.embedder()] if enriching and settings.has_models else []),
            build.watcher(store),
            build.indexer(store, only, enriching=enriching),
            DeadLetterFile(settings.data, fuse.blow),
        ]
        loops = [ServiceLoop(stage, bus, settings) for stage in stages]
        await held.enter_async_context(probed_loops(settings, loops))
        await held.enter_async_context(reporting_lag(bus))

        async with asyncio.TaskGroup() as tasks:
            helpers = [tasks.create_task(crawls.run()), tasks.create_task(fuse.watch())]
            running = {loop: tasks.create_task(loop.run()) for loop in loops}
            await crawls.loaded.wait()
            while not all(loop.ready for loop in loops):
                await asyncio.sleep(_TICK)
            try:
                spool = SpoolReader(settings.data, bus, store, take_on)
                await spool.apply_waiting_requests()
                helpers.append(tasks.create_task(spool.serve_requests()))
                helpers.append(tasks.create_task(spool.serve_images()))
                yield Pipeline(
                    settings, bus, store, crawls, take_on, lambda: all(loop.alive for loop in loops)
                )
            finally:
                await _drain(bus, running)
                for helper in helpers:
                    helper.cancel()


async def _drain(bus: Bus, running: Mapping[ServiceLoop, asyncio.Task[None]]) -> None:
    deadline = time.monotonic() + _IN_FLIGHT_SECONDS + _BACKLOG_SECONDS
    for loop, task in running.items():
        topics = [topic.name for topic in loop.stage.topics]
        # The backlog of these is work that has not begun, and that the store remembers.
        while (
            loop.stage.name not in ("fetcher", "renderer", "embedder")
            and not task.done()
            and time.monotonic() < deadline
        ):
            if await bus.committed(loop.stage.name, topics) == await bus.end_offsets(topics):
                break
            await asyncio.sleep(_TICK)
        loop.drain_seconds = _IN_FLIGHT_SECONDS
        loop.stop()
        await asyncio.wait([task])
