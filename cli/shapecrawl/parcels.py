"""Added images for the process that writes to a data folder: one file each, removed once it is listed."""

import asyncio
import contextlib
import time
import uuid
from pathlib import Path

from pydantic import ValidationError

from shapecrawl.inbox import POLL_SECONDS
from shapecrawl_control.completion import wait_for_added
from shapecrawl_runtime.bus.interface import Bus, RecordTooLarge
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import EVENT_HEADER, Record, encode
from shapecrawl_schemas.topics import IMAGES_FOUND
from shapecrawl_store.interface import Store
from shapecrawl_store.sqlite import writer_runs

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
