"""Splitting a list of seeds into rows and cells, though URLs may hold the separators. No I/O."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shapecrawl.spreadsheet_errors import leading_error

_SEPARATORS = "\t;,|"
_COMMENT = re.compile(r"""\s*"?#(?![,;\t|]\S)|"?sep=.\W*$""")
_HEADING = re.compile(
    r"(?:[^\W\d_]+[ _-]){0,2}"
    r"(?:url|uri|link|href|address|(?:web ?)?site|(?:home ?)?page|seed|host|domain)s?:?",
    re.IGNORECASE,
)
_UP_TO_PATH = re.compile(r"(?:[^/?]|(?<=:)//)*")
_LINES_IN_A_CELL = 50


class Row(NamedTuple):
    line: int
    cells: list[str]
    separator: str
    """Empty if the line was taken whole."""


def is_heading(cell: str) -> bool:
    return bool(_HEADING.fullmatch(cell.strip(" \"'")))


def rows_of(lines: Sequence[str]) -> Iterator[Row]:
    """Without comments and blank rows."""
    shared, at = _table_separator(_content(lines)), 0
    while at < len(lines):
        line, taken = lines[at], 1
        if not _is_comment(line):
            bare = line.partition(" #")[0]
            separator = shared if shared in line or line.count('"') % 2 else ""
            separator = separator or next((mark for mark in _SEPARATORS if _parts(bare, mark)), "")
            cells = line.split(separator) if separator else [line]
            if '"' in line:
                cells, taken = _quoted(lines[at : at + _LINES_IN_A_CELL], separator or "\t")
            if any(cell.strip() for cell in cells):
                yield Row(at + 1, cells, separator)
        at += taken


def doubtful_separator(lines: Sequence[str]) -> str:
    """One that every URL holds, with nothing to tell whether it starts another column."""
    urls = [line for line in _content(lines) if "/" in line]
    if not urls or any(line.startswith('"') for line in urls) or _table_separator(_content(lines)):
        return ""
    return next((mark for mark in _SEPARATORS if all(mark in line for line in urls)), "")


def _is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line)) and not leading_error(line)


def _content(lines: Sequence[str]) -> list[str]:
    return [line.partition(" #")[0] for line in lines if line.strip() and not _is_comment(line)]


def _table_separator(lines: Sequence[str]) -> str:
    for line in lines[:10]:
        for mark in _SEPARATORS:
            if mark in line and "://" not in line and any(map(is_heading, line.split(mark))):
                return mark
    # A title says nothing of the rows below it.
    lines = [line for line in lines if re.search(r"\w\.\w|://", line)]
    for mark in _SEPARATORS:
        hint = re.compile(rf"^[^?]*(?:(?:/|\.html?|\.php)[{mark}]|[{mark}]https?://)|[{mark}]$")
        holders = [line for line in lines if mark in line]
        if 2 * len(holders) > len(lines) and any(_parts(line, mark) or hint.search(line) for line in holders):
            return mark
    return ""


def _parts(line: str, mark: str) -> bool:
    """Whether the mark stands where no URL could hold it."""
    if mark not in line:
        return False
    line = re.sub(r'"[^"]*"', '"', line).strip(" ")
    start = _UP_TO_PATH.match(line)
    in_front = start is not None and mark in start[0]
    return in_front or (mark == "\t" and mark in line) or bool(re.search(rf'"[{mark}]|[{mark}][" ]', line))


def _quoted(lines: Sequence[str], separator: str) -> tuple[list[str], int]:
    """A row's cells, and how many lines it spans."""
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        return next(reader), reader.line_num
    except csv.Error:  # A stray quote must not swallow the lines below it.
        return [cell.strip().strip('"') for cell in lines[0].split(separator)], 1
