"""Reading a crawl's seeds, and telling of the lines that are none."""

import sys
from pathlib import Path

from w3lib.encoding import html_to_unicode

from shapecrawl.base import terminal
from shapecrawl.inputs.seeds import parse_seeds
from shapecrawl_schemas.errors import ShapecrawlError


def read_seeds(path: Path) -> list[str]:
    """A bad line is reported by its number, and the rest go on."""
    piped = str(path) == "-"
    source = "standard input" if piped else str(path)
    with terminal.interruptible():
        data = sys.stdin.buffer.read() if piped else path.read_bytes()
    _, text = html_to_unicode("text/plain; charset=utf-8", data)
    if "\0" in text:
        raise ShapecrawlError(f"{source} is not plain text. Save it as text or CSV, in UTF-8.")
    found = parse_seeds(text)
    for line, remark in sorted(found.remarks):
        terminal.warn(f"{source}, line {line}: {remark}")
    if not found.urls:
        raise ShapecrawlError(f"{source} holds no URL. Put one on each line, such as https://example.org/.")
    return found.urls
