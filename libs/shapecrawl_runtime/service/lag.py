"""Each stage's lag, read from the bus by every service, so that it outlives the stage's own processes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from shapecrawl_runtime.bus.interface import Bus, Lags
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.services import GROUPS, OPTIONAL_GROUPS

_EVERY_SECONDS = 10
_TIMEOUT_SECONDS = 30


async def read_lags(bus: Bus) -> Lags:
    """A group that is not optional counts even if it has never run, as when a first installation fails."""
    return await bus.lags({name: group.reads for name, group in GROUPS.items()}, OPTIONAL_GROUPS)


@contextlib.asynccontextmanager
async def reporting_lag(bus: Bus) -> AsyncIterator[None]:
    reporter = asyncio.create_task(_report(bus))
    try:
        yield
    finally:
        reporter.cancel()


async def _report(bus: Bus) -> None:
    failing = False
    while True:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                metrics.replace(metrics.LAG, await read_lags(bus))
            failing = False
        except Exception as error:
            # An old figure would pass for a current one.
            metrics.LAG.clear()
            if not failing:
                log.warning("lag cannot be read", cause=str(error) or repr(error))
            failing = True
        await asyncio.sleep(_EVERY_SECONDS)
