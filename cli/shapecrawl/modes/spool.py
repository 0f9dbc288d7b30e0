"""The spool: files that other processes leave for the one that writes to a data folder.

- A file appears whole or not at all, and files are taken in the order in which they were left.
- A file is removed only once it is applied, which is how its sender knows. So after a crash it may be
  applied twice.
- A request holds the change and no revision, so only the writer numbers them.
- A ranking or a deletion does not hold up the requests behind it, and nor do added images.
- A request outlives its sender. An added image is withdrawn by a sender that stops waiting.
"""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from shapecrawl.base import terminal
from shapecrawl_control.access.audit import signed
from shapecrawl_control.client import Confirmation, ControlClient, takes_long
from shapecrawl_control.completion import wait_for_added
from shapecrawl_control.requests import CrawlChange, Request
from shapecrawl_runtime.bus.interface import Bus, RecordTooLarge
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import EVENT_HEADER, Record, encode
from shapecrawl_schemas.topics import IMAGES_FOUND
from shapecrawl_store.backends.sqlite import writer_runs
from shapecrawl_store.interface import Store

POLL_SECONDS = 0.1

# These names are part of the data folder's format: files may wait there across an upgrade.
_FOLDER, _REQUEST, _IMAGE = "inbox", ".json", ".image"
_REQUEST_JSON: TypeAdapter[Request] = TypeAdapter(Request)
_MOST_WAITING_IMAGES = 100


class WriterEnded(Exception):
    """Nobody is left to take the images that wait."""


class Spool:
    """The sender's side."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._images: list[Path] = []

    def put_request(self, request: Request) -> Path:
        """The file exists until the request is applied."""
        return self._put(_REQUEST_JSON.dump_json(signed(request)), _REQUEST)

    async def put_image(self, record: Record) -> None:
        await self.wait_for_images(_MOST_WAITING_IMAGES)
        content = record.headers[EVENT_HEADER] + b"\n" + (record.value or b"")
        self._images.append(self._put(content, _IMAGE))

    async def wait_for_images(self, most: int = 0) -> None:
        """Until no more than so many of this sender's are left."""
        while len(self._images) > most:
            if not writer_runs(self._data):
                raise WriterEnded
            await asyncio.sleep(POLL_SECONDS)
            self._images = [path for path in self._images if path.exists()]

    def withdraw_images(self) -> None:
        for path in self._images:
            path.unlink(missing_ok=True)

    def _put(self, content: bytes, suffix: str) -> Path:
        folder = self._data / _FOLDER
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.part"
        partial.write_bytes(content)
        return partial.replace(partial.with_suffix(suffix))


class SpoolReader:
    """The writer's side. `take_on` is told of each crawl that a request starts."""

    def __init__(self, data: Path, bus: Bus, store: Store, take_on: Callable[[str], None]) -> None:
        self._folder = data / _FOLDER
        self._bus = bus
        self._store = store
        self._client = ControlClient(bus, store)
        self._take_on = take_on
        self._under_way: set[Path] = set()

    async def apply_waiting_requests(self) -> None:
        async with asyncio.TaskGroup() as long_jobs:
            await self._apply_requests(long_jobs)

    async def serve_requests(self) -> None:
        async with asyncio.TaskGroup() as long_jobs:
            while True:
                await asyncio.sleep(POLL_SECONDS)
                await self._apply_requests(long_jobs)

    async def serve_images(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            paths = self._waiting(_IMAGE)
            if paths:
                await self._add_images(paths)

    def _waiting(self, suffix: str) -> list[Path]:
        return sorted(set(self._folder.glob(f"*{suffix}")) - self._under_way)

    async def _apply_requests(self, long_jobs: asyncio.TaskGroup) -> None:
        for path in self._waiting(_REQUEST):
            try:
                request = _REQUEST_JSON.validate_json(path.read_bytes())
                confirmation = await self._client.send(request)
            except FileNotFoundError:
                continue
            except (ValidationError, OSError):
                aside = path.replace(path.with_suffix(".unreadable"))
                terminal.warn(f"A request could not be read, and is set aside as {aside}.")
                continue
            self._under_way.add(path)
            if isinstance(request, CrawlChange) and request.starts:
                self._take_on(request.name)
            if takes_long(request):
                long_jobs.create_task(self._remove_after(confirmation, path))
            else:
                await self._remove_after(confirmation, path)

    async def _remove_after(self, confirmation: Confirmation, path: Path) -> None:
        await confirmation()
        path.unlink(missing_ok=True)
        self._under_way.discard(path)

    async def _add_images(self, paths: list[Path]) -> None:
        for path in paths:
            # The sender finds that it was not stored, and says so.
            with contextlib.suppress(OSError, ValidationError, RecordTooLarge):
                head, _, body = (await asyncio.to_thread(path.read_bytes)).partition(b"\n")
                event = FoundImage.model_validate_json(head)
                await self._bus.publish([encode(IMAGES_FOUND, event.sha256, event, body)])
        await wait_for_added(self._bus, self._store)
        for path in paths:
            path.unlink(missing_ok=True)
