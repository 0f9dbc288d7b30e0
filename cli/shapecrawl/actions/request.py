"""Getting an operator's request applied, in a cluster or in a data folder."""

import asyncio
import contextlib
import time

from shapecrawl.modes.factory import open_pipeline
from shapecrawl.modes.spool import POLL_SECONDS, Inbox
from shapecrawl_control.client import ControlClient, Request
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.backends.sqlite import WriterRunning


async def deliver(settings: Settings, request: Request, patience: float) -> bool:
    """False if it still waits after `patience` seconds. It is not withdrawn."""
    if settings.clustered:
        async with open_pipeline(settings, crawls=()) as pipeline:
            return await ControlClient(pipeline.bus, pipeline.store).apply(request, patience)
    letter, deadline = Inbox(settings.data).leave(request), time.monotonic() + patience
    while letter.exists():
        # Tried each time, as the writer may end first. A pipeline empties the inbox as it opens.
        with contextlib.suppress(WriterRunning):
            async with open_pipeline(settings, crawls=()):
                return True
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(POLL_SECONDS)
    return True
