"""The entry point: whatever goes wrong ends in a plain message and an exit status."""

import atexit
import gc
import os
import signal
import sys

from shapecrawl.base import terminal
from shapecrawl_runtime.telemetry.redaction import redacted
from shapecrawl_runtime.workers.tuning import collect_less_often
from shapecrawl_schemas.errors import ShapecrawlError


def main() -> None:
    # The last collection at exit takes a quarter of a short command's time, and frees nothing that matters.
    atexit.register(gc.freeze)
    # Imports make many objects and no garbage.
    collect_less_often()
    # httpx would load its own command line, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        try:
            # Imported here, so that an early Ctrl-C is as quiet as a late one.
            from shapecrawl.app import build_app

            terminal.tolerate_any_encoding()
            build_app()(prog_name="shapecrawl")
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        # Python would flush again on its way out, and complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            if os.environ.get("SHAPECRAWL_LOG_LEVEL", "").lower() == "debug":
                raise
            terminal.error(redacted(_describe(error)))
        sys.exit(1)


def _describe(error: Exception) -> str:
    if isinstance(error, ShapecrawlError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"An unexpected fault: {error!r}\nRun again with SHAPECRAWL_LOG_LEVEL=debug to see where it arose."
