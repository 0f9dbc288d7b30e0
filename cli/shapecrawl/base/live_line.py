"""Progress on standard error: one line redrawn on a terminal, otherwise a plain line now and then."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from shapecrawl.base import terminal

_PLAIN_SECONDS = 5


@contextlib.contextmanager
def live_line() -> Iterator[Callable[[str], None]]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots", style="cyan")
        with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
            yield lambda line: spinner.update(text=Text(terminal.harmless(line)))
        return

    printed_at = time.monotonic()

    def print_seldom(line: str) -> None:
        nonlocal printed_at
        if time.monotonic() - printed_at >= _PLAIN_SECONDS:
            printed_at = time.monotonic()
            terminal.note(line)

    yield print_seldom
