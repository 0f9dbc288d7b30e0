"""Where each mode keeps its dead letters, and reading them back.

- A cluster keeps them in a topic. The embedded mode keeps them in a file, since its bus keeps nothing.
- A full file takes the place of the one before it, so the two hold the newest dead letters.
- They are read oldest first and one at a time, since each may hold 15 MB.
"""

import asyncio
import base64
import contextlib
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Iterator, Sequence
from pathlib import Path

from shapecrawl.base import terminal
from shapecrawl_control.dead_letters import Letter, key_text
from shapecrawl_runtime.service.stage import Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.base import Binary
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.records import BadRecord, decode
from shapecrawl_schemas.topics import DEAD_LETTERS, TOPICS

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


async def read_letters(
    settings: Settings, ids: Collection[str] = (), topic: str | None = None, reason: str | None = None
) -> AsyncGenerator[Letter, None]:
    """Those that meet all that is given, as it was typed. An id that names none is an error, at the end."""
    wanted = {typed.strip().lower() for typed in ids}
    missing, topic = set(wanted), topic and _topic_named(topic, settings.prefix)
    reason = reason and reason.strip().lower().replace("-", "_")
    async with contextlib.aclosing(_all_letters(settings)) as letters:
        async for letter in letters:
            missing.discard(letter.id)
            if wanted and letter.id not in wanted:
                continue
            if topic in (None, letter.event.topic) and reason in (None, letter.event.reason):
                yield letter
            if wanted and not missing:
                return
    if missing:
        raise ShapecrawlError(
            f"No dead letter has the id {' or '.join(map(repr, sorted(missing)))}. "
            "`shapecrawl dead-letters list` shows those that are still kept."
        )


def _topic_named(typed: str, prefix: str) -> str:
    for name in TOPICS:
        if typed.strip().lower() in (name, prefix.lower() + name):
            return name
    raise ShapecrawlError(f"{typed!r} is not a topic. The topics are {', '.join(TOPICS)}.")


async def _all_letters(settings: Settings) -> AsyncGenerator[Letter, None]:
    if not settings.clustered:
        for letter in letters_in(settings.data):
            yield letter
        return
    async with contextlib.AsyncExitStack() as held:
        from shapecrawl_runtime.bus.kafka.bus import KafkaBus

        bus = await KafkaBus.connect(settings)
        held.push_async_callback(bus.close)
        records = await held.enter_async_context(contextlib.aclosing(bus.kept(DEAD_LETTERS.name)))
        async for record in records:
            try:
                event = decode(DEAD_LETTERS, record)
            except BadRecord as error:
                terminal.warn(f"The record at offset {record.offset} is no dead letter: {error}.")
                continue
            yield Letter(event, key_text(record), record.value or b"")
