"""Getting an operator's request applied, in a cluster or in a data folder."""

import asyncio
import contextlib
import time

from shapecrawl.modes.factory import open_pipeline
from shapecrawl.modes.spool import POLL_SECONDS, Spool
from shapecrawl_control.client import ControlClient
from shapecrawl_control.requests import Request
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.backends.sqlite import WriterRunning


async def deliver(settings: Settings, request: Request, timeout: float) -> bool:
    """False if it still waits after `timeout` seconds. It is not withdrawn."""
    if settings.clustered:
        async with open_pipeline(settings, crawls=()) as pipeline:
            return await ControlClient(pipeline.bus, pipeline.store).apply(request, timeout)
    spooled = Spool(settings.data).put_request(request)
    deadline = time.monotonic() + timeout
    while spooled.exists():
        # Tried each time, as the writer may end first. A pipeline applies the spool as it opens.
        with contextlib.suppress(WriterRunning):
            async with open_pipeline(settings, crawls=()):
                return True
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(POLL_SECONDS)
    return True
