"""Waiting out an outage of Kafka or the store, and waiting for what should not be broken off."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import warn_seldom

T = TypeVar("T")

_LONGEST_WAIT = 5.0


async def retry_while_unavailable(stage: str, action: Callable[[], Awaitable[T]]) -> T:
    wait = 0.2
    while True:
        try:
            return await action()
        except* Unavailable as outage:
            metrics.OUTAGES.labels(stage).inc()
            warn_seldom("waiting to try again", stage=stage, cause=str(outage.exceptions[0]))
            await asyncio.sleep(wait)
            wait = min(2 * wait, _LONGEST_WAIT)


async def shield_with_grace(job: Coroutine[Any, Any, None], grace: float) -> None:
    """A cancellation reaches the job only `grace` seconds later."""
    task = asyncio.create_task(job)
    try:
        await asyncio.shield(task)
    finally:
        try:
            await asyncio.wait([task], timeout=grace)
        finally:
            task.cancel()
            await asyncio.wait([task])
