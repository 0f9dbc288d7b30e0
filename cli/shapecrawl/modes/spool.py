"""Requests for the process that writes to a data folder: one file each, removed once it is applied.

A file holds the change and no revision, so only the writer numbers them. It may be applied twice.
Requests are applied in order, but a ranking or a deletion does not hold up those behind it.

Added images for the process that writes to a data folder: one file each, removed once it is listed.
"""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from shapecrawl.base import terminal
from shapecrawl_control.client import Confirmation, ControlClient, CrawlChange, Request, takes_long
from shapecrawl_control.completion import wait_for_added
from shapecrawl_runtime.bus.interface import Bus, RecordTooLarge
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import EVENT_HEADER, Record, encode
from shapecrawl_schemas.topics import IMAGES_FOUND
from shapecrawl_store.backends.sqlite import writer_runs
from shapecrawl_store.interface import Store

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

    async def empty(self, requests: ControlClient, take_on: Callable[[str], None]) -> None:
        """`take_on` is told of each crawl that a request starts."""
        async with asyncio.TaskGroup() as long_jobs:
            await self._open_letters(requests, take_on, long_jobs)

    async def serve(self, requests: ControlClient, take_on: Callable[[str], None]) -> None:
        async with asyncio.TaskGroup() as long_jobs:
            while True:
                await asyncio.sleep(POLL_SECONDS)
                await self._open_letters(requests, take_on, long_jobs)

    async def _open_letters(
        self, requests: ControlClient, take_on: Callable[[str], None], long_jobs: asyncio.TaskGroup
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


_MOST_WAITING = 100


class WriterEnded(Exception):
    pass


class Parcels:
    def __init__(self, data: Path) -> None:
        self._data = data
        self._folder = data / "inbox"
        self._left: list[Path] = []

    async def leave(self, record: Record) -> None:
        await self.wait(_MOST_WAITING)
        self._folder.mkdir(exist_ok=True)
        partial = self._folder / f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.part"
        partial.write_bytes(record.headers[EVENT_HEADER] + b"\n" + (record.value or b""))
        self._left.append(partial.replace(partial.with_suffix(".image")))

    async def wait(self, most: int = 0) -> None:
        """Until no more than so many of ours are left."""
        while len(self._left) > most:
            if not writer_runs(self._data):
                raise WriterEnded
            await asyncio.sleep(POLL_SECONDS)
            self._left = [path for path in self._left if path.exists()]

    def withdraw(self) -> None:
        for path in self._left:
            path.unlink(missing_ok=True)

    async def serve(self, bus: Bus, store: Store) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if paths := sorted(self._folder.glob("*.image")):
                for path in paths:
                    # The sender finds that it was not stored, and says so.
                    with contextlib.suppress(OSError, ValidationError, RecordTooLarge):
                        head, _, body = (await asyncio.to_thread(path.read_bytes)).partition(b"\n")
                        event = FoundImage.model_validate_json(head)
                        await bus.publish([encode(IMAGES_FOUND, event.sha256, event, body)])
                await wait_for_added(bus, store)
                for path in paths:
                    path.unlink(missing_ok=True)
