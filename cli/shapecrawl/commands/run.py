import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, ClassVar

import typer

from shapecrawl.base.command import Command
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.services import SERVICES

if TYPE_CHECKING:
    from shapecrawl_runtime.service.loop import ServiceLoop
    from shapecrawl_runtime.settings import Settings


ServiceName = StrEnum("ServiceName", list(SERVICES))  # type: ignore[misc]


@dataclass(kw_only=True)
class Run(Command):
    """Run one service of a cluster, until Ctrl-C or SIGTERM."""

    log_level: ClassVar[str] = "info"

    service: Annotated[ServiceName, typer.Argument(metavar="|".join(SERVICES), case_sensitive=False)]

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.services import Stages, probed_loops
        from shapecrawl_runtime.bus.kafka.bus import KafkaBus
        from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
        from shapecrawl_runtime.service.lag import reporting_lag
        from shapecrawl_runtime.service.loop import ServiceLoop
        from shapecrawl_runtime.workers.tuning import share_one_heap

        if not settings.clustered:
            raise ShapecrawlError(
                "`run` starts one service of a cluster, so set SHAPECRAWL_KAFKA and SHAPECRAWL_MONGO. "
                "Without them, `shapecrawl crawl URL` runs all services in one process."
            )
        if self.service == "indexer":
            share_one_heap()  # motor reads and writes in a pool of threads.
        with contextlib.suppress(asyncio.CancelledError):  # A signal is how a service is meant to end.
            if self.service == "search":
                from shapecrawl.actions.serve import run_search_service

                await run_search_service(settings)
                return 0
            async with contextlib.AsyncExitStack() as held:
                bus = await KafkaBus.connect(settings)
                held.push_async_callback(bus.close)
                crawls = CrawlConfigs(bus)
                loops: list[ServiceLoop] = []
                # Probes are answered first, since opening the store may be a long migration.
                await held.enter_async_context(probed_loops(settings, loops))
                stages = await Stages(settings, bus, crawls).of_service(self.service, held)
                loops += [ServiceLoop(stage, bus, settings) for stage in stages]
                async with reporting_lag(bus), asyncio.TaskGroup() as tasks:
                    tasks.create_task(crawls.run())
                    await _until_drained(loops, [tasks.create_task(loop.run()) for loop in loops])
        return 0


async def _until_drained(loops: Sequence["ServiceLoop"], running: Sequence[asyncio.Task[None]]) -> None:
    try:
        await asyncio.wait(running)
    finally:
        for loop in loops:
            loop.stop()
        # A loop that waits for a broker that is down would never notice.
        await asyncio.wait(running, timeout=loops[0].drain_seconds + 5)
