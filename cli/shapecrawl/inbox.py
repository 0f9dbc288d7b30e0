"""Requests for the process that writes to a data folder: one file each, removed once it is applied.

A file holds the change and no revision, so only the writer numbers them. It may be applied twice.
"""

import asyncio
import time
import uuid
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from shapecrawl import terminal
from shapecrawl_search.requests import Request, Requests

POLL_SECONDS = 0.1

_FORMAT: TypeAdapter[Request] = TypeAdapter(Request)


class Inbox:
    def __init__(self, data: Path) -> None:
        self._folder = data / "inbox"

    def leave(self, request: Request) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._folder / f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.part"
        partial.write_bytes(_FORMAT.dump_json(request))
        return partial.replace(partial.with_suffix(".json"))

    async def empty(self, requests: Requests) -> None:
        for path in sorted(self._folder.glob("*.json")):
            try:
                request = _FORMAT.validate_json(path.read_bytes())
            except FileNotFoundError:
                continue
            except (ValidationError, OSError):
                aside = path.replace(path.with_suffix(".unreadable"))
                terminal.warn(f"A request could not be read, and is set aside as {aside}.")
                continue
            await requests.apply(request)
            path.unlink(missing_ok=True)

    async def serve(self, requests: Requests) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self.empty(requests)
