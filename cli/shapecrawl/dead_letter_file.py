"""Where the embedded mode keeps its dead letters, since its bus keeps nothing."""

import asyncio
import base64
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from shapecrawl.terminal import json_line
from shapecrawl_runtime.stage import Delivery, Stage
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.topics import DEAD_LETTERS

FILE_NAME = "dead-letters.jsonl"


class DeadLetterFile(Stage):
    name = "dead-letters"
    topics = (DEAD_LETTERS,)

    def __init__(self, folder: Path, on_failure: Callable[[str], Awaitable[None]]) -> None:
        self._path = folder / FILE_NAME
        self._on_failure = on_failure

    async def handle(self, batch: Sequence[Delivery[DeadLetter]]) -> None:
        try:
            await asyncio.to_thread(self._append, batch)
        except OSError as error:
            await self._on_failure(f"Cannot write to {self._path}: {error.strerror}.")

    def _append(self, batch: Sequence[Delivery[DeadLetter]]) -> None:
        with self._path.open("ab") as file:
            for delivery in batch:
                original = {
                    "key": (delivery.record.key or b"").decode(errors="backslashreplace"),
                    "value_base64": base64.b64encode(delivery.body).decode(),
                }
                file.write(json_line(delivery.event.model_dump() | original))
