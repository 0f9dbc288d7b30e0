"""Where the embedded mode keeps its dead letters, since its bus keeps nothing.

A full file takes the place of the one before it, so the two hold the newest letters.
"""

import asyncio
import base64
import contextlib
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path

from shapecrawl import terminal
from shapecrawl_control.dead_letters import Letter, key_text
from shapecrawl_runtime.errors import ShapecrawlError
from shapecrawl_runtime.service.stage import Delivery, Stage
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.base import Binary
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.topics import DEAD_LETTERS

FILE_NAME = "dead-letters.jsonl"
OLDER_FILE_NAME = "dead-letters.old.jsonl"
FILE_BYTES = 128 * 2**20


class _Line(DeadLetter):
    key: str
    value_base64: Binary


class DeadLetterFile(Stage):
    name = "dead-letters"
    topics = (DEAD_LETTERS,)

    def __init__(self, folder: Path, on_failure: Callable[[str], Awaitable[None]]) -> None:
        self._path = folder / FILE_NAME
        self._on_failure = on_failure

    async def handle(self, batch: Sequence[Delivery[DeadLetter]]) -> None:
        try:
            for delivery in batch:
                await asyncio.to_thread(self._append, delivery)
        except OSError as error:
            await self._on_failure(f"Cannot write to {self._path}: {error.strerror}.")

    def _append(self, delivery: Delivery[DeadLetter]) -> None:
        original = {
            "key": key_text(delivery.record),
            "value_base64": base64.b64encode(delivery.body).decode(),
        }
        line = terminal.json_line(delivery.event.model_dump() | original)
        if self._path.exists() and self._path.stat().st_size + len(line) > FILE_BYTES:
            older = self._path.with_name(OLDER_FILE_NAME)
            if older.exists():
                log.warning("oldest dead letters dropped", file=str(older))
            self._path.replace(older)
        with self._path.open("a+b") as file:
            # A crash may have cut the last line short, which must not spoil this one.
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            file.write(line if file.read(1) in (b"", b"\n") else b"\n" + line)


def count_in(folder: Path) -> int:
    return sum(1 for _ in _lines(folder))


def letters_in(folder: Path) -> Iterator[Letter]:
    for path, number, text in _lines(folder):
        try:
            line = _Line.model_validate_json(text)
        except ValueError:
            terminal.warn(f"Line {number} of {path} is no dead letter, and is left out.")
            continue
        event = DeadLetter(**{name: getattr(line, name) for name in DeadLetter.model_fields})
        yield Letter(event, line.key, line.value_base64)


def _lines(folder: Path) -> Iterator[tuple[Path, int, bytes]]:
    for path in (folder / OLDER_FILE_NAME, folder / FILE_NAME):
        try:
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                yield from ((path, number, text) for number, text in enumerate(file, 1) if text.strip())
        except OSError as error:
            raise ShapecrawlError(f"Cannot read {path}: {error.strerror}.") from None
