"""The dead letters of either mode, oldest first and one at a time, since each may hold 15 MB."""

import contextlib
from collections.abc import AsyncGenerator, Collection

from shapecrawl import terminal
from shapecrawl.dead_letters.file import letters_in
from shapecrawl_control.dead_letters import Letter, key_text
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.errors import ShapecrawlError
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.records import BadRecord, decode
from shapecrawl_schemas.topics import DEAD_LETTERS, TOPICS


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
