"""Waiting out an outage of Kafka or the store."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from shapecrawl_runtime import metrics
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.logs import log

T = TypeVar("T")

_LONGEST_WAIT = 5.0


async def patiently(stage: str, action: Callable[[], Awaitable[T]]) -> T:
    wait = 0.2
    while True:
        try:
            return await action()
        except* Unavailable as outage:
            metrics.OUTAGES.labels(stage).inc()
            log.warning("waiting to try again", stage=stage, cause=str(outage.exceptions[0]))
            await asyncio.sleep(wait)
            wait = min(2 * wait, _LONGEST_WAIT)
