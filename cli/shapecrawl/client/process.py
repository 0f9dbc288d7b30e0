"""Starting and ending the server behind `open`."""

import contextlib
import json
import logging
import os
import secrets
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from shapecrawl_schemas.errors import ShapecrawlError

_STOP_SECONDS = 60
_ERROR = "Error: "


class ServerProcess:
    def __init__(self, folder: Path, settings: Mapping[str, object]) -> None:
        self.folder = folder
        self.token = secrets.token_urlsafe(32)
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "shapecrawl.client.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "PYTHONIOENCODING": "utf-8"},
            # An interrupt goes to the caller's whole group, and the server has to outlast it.
            start_new_session=True,
        )
        assert process.stdin and process.stdout and process.stderr
        self._fault: list[str] = []
        self._reader = threading.Thread(target=_pass_on, args=(process.stderr, self._fault), daemon=True)
        self._reader.start()
        self.stop = weakref.finalize(self, _stop, process, os.getpid())
        try:
            with contextlib.suppress(BrokenPipeError):
                given = {**settings, "data": folder, "token": self.token}
                print(json.dumps(given, default=str), file=process.stdin, flush=True)
            self.url = process.stdout.readline().strip()
            if not self.url:
                raise ShapecrawlError(self.last_words() or f"The server of {folder} did not start.")
        except BaseException:
            self.stop()
            raise

    def last_words(self) -> str:
        """Why it has ended, or nothing if it still runs."""
        try:
            status = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return ""
        self._reader.join(5)
        return "\n".join(self._fault) or f"The server of {self.folder} ended with the status {status}."


def _pass_on(stream: IO[str], fault: list[str]) -> None:
    """Its notes become warnings. The error that ends it is kept for the exception."""
    with stream:
        for line in map(str.rstrip, stream):
            if fault or line.startswith(_ERROR):
                fault.append(line.removeprefix(_ERROR))
            else:
                logging.getLogger("shapecrawl").warning("%s", line)


def _stop(process: subprocess.Popen[str], owner: int) -> None:
    if os.getpid() != owner:  # A forked copy of the caller is ending.
        return
    assert process.stdin and process.stdout
    try:
        # Closing its input would not do, since a forked copy may hold that open.
        process.terminate()
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()
        process.stdout.close()
        with contextlib.suppress(BrokenPipeError):
            process.stdin.close()
