"""Requests for the process that writes to a data folder: one file each, removed once it is applied.

A file holds the change and no revision, so only the writer numbers them. It may be applied twice.
Requests are applied in order, but a ranking or a deletion does not hold up those behind it.
"""

import asyncio
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from shapecrawl import terminal
from shapecrawl_control.client import Confirmation, CrawlChange, Request, Requests, takes_long

POLL_SECONDS = 0.1

_FORMAT: TypeAdapter[Request] = TypeAdapter(Request)


class Inbox:
    def __init__(self, data: Path) -> None:
        self._folder = data / "inbox"
        self._under_way: set[Path] = set()

    def leave(self, request: Request) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._folder / f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.part"
        partial.write_bytes(_FORMAT.dump_json(request))
        return partial.replace(partial.with_suffix(".json"))

    async def empty(self, requests: Requests, take_on: Callable[[str], None]) -> None:
        """`take_on` is told of each crawl that a request starts."""
        async with asyncio.TaskGroup() as long_jobs:
            await self._open_letters(requests, take_on, long_jobs)

    async def serve(self, requests: Requests, take_on: Callable[[str], None]) -> None:
        async with asyncio.TaskGroup() as long_jobs:
            while True:
                await asyncio.sleep(POLL_SECONDS)
                await self._open_letters(requests, take_on, long_jobs)

    async def _open_letters(
        self, requests: Requests, take_on: Callable[[str], None], long_jobs: asyncio.TaskGroup
    ) -> None:
        for path in sorted(set(self._folder.glob("*.json")) - self._under_way):
            try:
                request = _FORMAT.validate_json(path.read_bytes())
                confirmation = await requests.send(request)
            except FileNotFoundError:
                continue
            except (ValidationError, OSError):
                aside = path.replace(path.with_suffix(".unreadable"))
                terminal.warn(f"A request could not be read, and is set aside as {aside}.")
                continue
            self._under_way.add(path)
            if isinstance(request, CrawlChange) and request.starts:
                take_on(request.name)
            if takes_long(request):
                long_jobs.create_task(self._remove_after(confirmation, path))
            else:
                await self._remove_after(confirmation, path)

    async def _remove_after(self, confirmation: Confirmation, path: Path) -> None:
        await confirmation()
        path.unlink(missing_ok=True)
        self._under_way.discard(path)
