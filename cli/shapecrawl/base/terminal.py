"""All that the command prints. Results go to standard output, the rest to standard error.

Text may come from the web, so it is never read as markup, and control characters are shown as escapes.
"""

import contextlib
import io
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shapecrawl_runtime.formatting import harmless as harmless
from shapecrawl_runtime.formatting import json_line as json_line


def tolerate_any_encoding() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def show(line: str = "") -> None:
    print(harmless(line), flush=True)


def show_json(document: Mapping[str, Any]) -> None:
    sys.stdout.buffer.write(json_line(document))
    sys.stdout.buffer.flush()


def show_table(rows: Sequence[Sequence[str | int]]) -> None:
    """The first row is the heading. Columns of numbers are set to the right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.rjust(width) if isinstance(sample, int) else cell.ljust(width)
            for cell, width, sample in zip(row, widths, rows[-1], strict=True)
        )
        show("  ".join(padded).rstrip())


def note(line: str) -> None:
    print(harmless(line), file=sys.stderr, flush=True)


def warn(line: str) -> None:
    note(f"Warning: {line}")


def error(message: str) -> None:
    for line in f"Error: {message}".split("\n"):
        note(line)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """For a read that blocks the event loop, where a cancellation would not get through."""
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    on_terminate = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        signal.signal(signal.SIGTERM, on_terminate)


def agreed(question: str) -> bool:
    with interruptible():
        print(
            harmless(question), "[y/N] ", end="" if sys.stdin.isatty() else "\n", file=sys.stderr, flush=True
        )
        return sys.stdin.readline().strip().lower() in ("y", "yes")


def counted(number: int, noun: str, ending: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else ending}"
