"""The process behind `open`: the search service on a free loopback port, running only the crawls it is given.

It reads its settings from the first line of standard input, and prints its address. It stops cleanly when
that input ends, so it does not outlive a caller that was killed.
"""

import asyncio
import json
import os
import signal
import sys
import threading
from dataclasses import dataclass
from typing import Any

from shapecrawl.actions.models import prepare_models
from shapecrawl.actions.serve import run_search_service
from shapecrawl.base import terminal
from shapecrawl.base.command import Command
from shapecrawl.runner import execute
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.redaction import redacted
from shapecrawl_schemas.errors import ShapecrawlError

_FIXED = {
    "kafka": None,
    "mongo": None,
    "serve_host": "127.0.0.1",
    "serve_port": 0,
    "read_token": None,
    "metrics_port": None,
    "log_format": "text",
    # Its only client owns the folder, as whoever runs `shapecrawl crawl` does.
    "least_delay": 0,
}


@dataclass(kw_only=True)
class _Serve(Command):
    given: dict[str, Any]

    def fixed_settings(self) -> dict[str, Any]:
        for name in self.given:
            if name not in Settings.model_fields or name in _FIXED:
                raise ShapecrawlError(f"`open` has no setting {name}.")
        return self.given | _FIXED

    async def run(self, settings: Settings) -> int:
        threading.Thread(target=_stop_with_caller, daemon=True).start()
        try:
            await prepare_models(settings)
            await run_search_service(settings, only=set(), announce=terminal.show)
        except asyncio.CancelledError:  # It is how this is meant to end.
            pass
        return 0


def _stop_with_caller() -> None:
    # Not through sys.stdin, whose lock a daemon thread must not hold at exit.
    while os.read(0, 1):
        pass
    signal.raise_signal(signal.SIGTERM)


def main() -> int:
    from shapecrawl.app import option_variables

    try:
        return execute(_Serve(given=json.loads(sys.stdin.readline())), option_variables())
    except (ShapecrawlError, OSError) as error:
        terminal.error(redacted(str(error)))
        return 1


if __name__ == "__main__":
    sys.exit(main())
