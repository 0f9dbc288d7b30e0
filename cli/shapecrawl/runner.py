"""Running a command: its settings, its event loop and the signals that stop it.

- Ctrl-C and SIGTERM reach the command as a cancellation, so that it can stop cleanly.
- A mistyped SHAPECRAWL_* variable is pointed out, since it would otherwise do nothing in silence.
"""

import asyncio
import os
import signal
import sys
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from shapecrawl.base import terminal
from shapecrawl.base.command import Command
from shapecrawl_runtime.settings import ENV_PREFIX, Settings, load_settings
from shapecrawl_runtime.telemetry.logs import configure_logs, log
from shapecrawl_schemas.errors import ShapecrawlError

_PREFIX = "SHAPECRAWL_"


def near_misses(present: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Each unknown name that is like a known one. Others pass: Kubernetes sets many with our prefix."""
    suffixes = sorted(name.removeprefix(_PREFIX) for name in known)
    misses = {}
    for name in sorted(present):
        suffix = name.upper().removeprefix(_PREFIX)
        if not name.upper().startswith(_PREFIX) or name.upper() in known or suffix.startswith("TEST_"):
            continue
        # SHAPECRAWL_MONGO_URL and SHAPECRAWL_DATA_DIR are guesses, not slips of the finger.
        stem, _, ending = suffix.rpartition("_")
        guessed = [stem] if stem in suffixes and ending != "PORT" else []
        like = guessed or get_close_matches(suffix, suffixes, n=1, cutoff=0.75)
        if like:
            misses[name] = _PREFIX + like[0]
    return misses


if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run


def execute(command: Command, option_variables: Collection[str]) -> int:
    known = {*option_variables, *(ENV_PREFIX + name.upper() for name in Settings.model_fields)}
    for name, meant in near_misses(os.environ, known).items():
        terminal.warn(f"{name} is not a setting and is ignored. Did you mean {meant}?")
    settings = load_settings(**command.fixed_settings())
    configure_logs(settings, command.log_level)
    try:
        return run(_until_signalled(command, settings))
    except Exception as error:
        cause = error
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        if settings.log_format == "json" and not isinstance(cause, BrokenPipeError):
            log.error("stopped by a fault", cause=str(cause), exc_info=not isinstance(cause, ShapecrawlError))
            return 1
        if cause is error:
            raise
        raise cause from None


async def _until_signalled(command: Command, settings: Settings) -> int:
    """The first signal lets the command drain. A second one cuts that short."""
    loop = asyncio.get_running_loop()
    job = asyncio.create_task(command.run(settings))
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) > 2:  # It is stuck in a call that cannot be cancelled.
            os._exit(128 + number)
        loop.call_soon_threadsafe(job.cancel)
        farewell = command.farewell(settings) if len(received) == 1 else ""
        if farewell:
            loop.call_soon_threadsafe(terminal.note, farewell)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        return await job
    except asyncio.CancelledError:
        if not received:
            raise
        return 128 + received[0]
