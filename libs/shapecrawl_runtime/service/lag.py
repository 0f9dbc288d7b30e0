"""Each stage's lag, read from the bus by every service, so that it outlives the stage's own processes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.topics import CRAWLS_CONFIG, IMAGES_FOUND, INDEXER_TOPICS, PAGES_RAW, URLS_TODO

INPUTS = {
    "fetcher": [URLS_TODO.name],
    "parser": [PAGES_RAW.name],
    "shaper": [IMAGES_FOUND.name],
    "indexer": [topic.name for topic in (*INDEXER_TOPICS, CRAWLS_CONFIG)],
    "originals": [IMAGES_FOUND.name],
    "warc": [PAGES_RAW.name, IMAGES_FOUND.name],
}
# The others count even if they have never started, as when a first installation fails.
OPTIONAL = frozenset({"warc"})
_EVERY_SECONDS = 10
_PATIENCE_SECONDS = 30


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
            async with asyncio.timeout(_PATIENCE_SECONDS):
                metrics.replace(metrics.LAG, await bus.lags(INPUTS, OPTIONAL))
            failing = False
        except Exception as error:
            # An old figure would pass for a current one.
            metrics.LAG.clear()
            if not failing:
                log.warning("lag cannot be read", cause=str(error) or repr(error))
            failing = True
        await asyncio.sleep(_EVERY_SECONDS)
