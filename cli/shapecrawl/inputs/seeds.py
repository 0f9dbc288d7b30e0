"""Finding the URLs in a list or table of seeds. No I/O.

- One column holds the seeds. A cell without a scheme counts only if it could not be a word or a name.
- URLs may hold commas and semicolons, so a separator is not taken for granted.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from publicsuffixlist import PublicSuffixList

from shapecrawl.inputs.spreadsheet_errors import leading_error
from shapecrawl_web.urls import BadUrl, seed_url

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
        if not is_comment(line):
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


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line)) and not leading_error(line)


def _content(lines: Sequence[str]) -> list[str]:
    return [line.partition(" #")[0] for line in lines if line.strip() and not is_comment(line)]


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


_SCHEME = re.compile(r"\W{0,3}(?:https?:|[a-z]{2,10}[:;]?//)", re.IGNORECASE)
_HOST = re.compile(r"[\W]{0,3}?(\[[\da-f:.]+\]|\w[\w.-]*)(:\d+)?(?:[/?#]|\W?$)", re.IGNORECASE)
_PRIVATE_HOST = re.compile(
    r"\[.*|\d+(?:\.\d+){3}|localhost|.+\.(?:localhost|local|internal|lan|test|example)"
)
_REMARK = re.compile(r"\s#|\s\s|(?<=/)\s(?!https?:)")
_EDGES = " \t\n\ufeff\u200b\u00a0\u3000"


@dataclass
class SeedList:
    urls: list[str] = field(default_factory=list)
    remarks: list[tuple[int, str]] = field(default_factory=list)
    """Each with its line's number."""


def parse_seeds(text: str) -> SeedList:
    lines, found = re.split(r"\r\n|\r|\n", text), SeedList()
    rows = list(rows_of(lines))
    first = next((n for n, row in enumerate(rows) if any(map(likeness, row.cells))), len(rows))
    above, rows = rows[:first], rows[first:]
    header = next((row for row in reversed(above) if any(map(is_heading, row.cells))), None)
    if header is None and above and rows and len(above[-1].cells) == len(rows[0].cells) > 1:
        header = None if any(map(leading_error, above[-1].cells)) else above[-1]
    for row in above:
        if row is not header:
            found.remarks.append((row.line, f"{_shown(row)} is no web address, and is taken for a title."))
    column = _column(rows, header)
    for row in rows:
        if header is None or row.cells != header.cells:
            try:
                found.urls.append(_url(row, column, header))
            except BadUrl as error:
                found.remarks.append((row.line, str(error)))
    wide = next((row for row in rows if sum(map(bool, map(likeness, row.cells))) > 1), None)
    if wide:
        found.remarks.append((wide.line, f"Several cells hold addresses. Only column {column + 1} is read."))
    mark = doubtful_separator(lines) if rows and header is None else None
    if mark:
        advice = f"If it starts another column, add a header such as url{mark}name."
        found.remarks.append((rows[0].line, f"Each {mark!r} is taken as part of its URL. {advice}"))
    return found


def _column(rows: Sequence[Row], header: Row | None) -> int:
    scores: Counter[int] = Counter()
    for row in rows:
        for at, cell in enumerate(row.cells):
            score = likeness(cell)
            if score:
                scores[at] += score
    headings = dict(enumerate(header.cells if header else ()))

    def standing(at: int) -> tuple[bool, bool, int, int]:
        heading = headings.get(at, "")
        return heading.strip().lower() == "url", is_heading(heading), scores[at], -at

    return max(scores, key=standing, default=0)


def _url(row: Row, column: int, header: Row | None) -> str:
    cell = row.cells[column] if column < len(row.cells) else ""
    if header and len(row.cells) > len(header.cells) and re.search(r"\w/", cell):
        cell = _rejoined(row, column, len(header.cells))
    if not likeness(cell):
        # Rows of a list that was typed need not agree on the column.
        others = [other for other in row.cells if _SCHEME.match(other) or len(row.cells) == 1]
        cell = next(filter(likeness, others), "") if not header or len(row.cells) < len(header.cells) else ""
    if not cell:
        raise BadUrl(
            f"{_shown(row)} gives no web address. If it names a host, put http:// or https:// first."
        )
    cell = trimmed(cell)
    if "\ufffd" in cell:
        raise BadUrl("The URL is not in UTF-8. Save the file as UTF-8.")
    return seed_url(cell)


def _rejoined(row: Row, column: int, width: int) -> str:
    """The URL in a row that has more cells than the header."""
    if not any(cell.strip() for cell in row.cells[width:]):
        return row.cells[column]
    if column < width - 1:
        raise BadUrl(f"It has more cells than the header. Put quotes round any that holds {row.separator!r}.")
    return row.separator.join(row.cells[column:])


def likeness(cell: str) -> int:
    """0 for what is no address. A name such as Amazon.com ranks below a host in small letters."""
    cell = trimmed(cell)
    if _SCHEME.match(cell):
        return 3
    found = _HOST.match(cell)
    if not found or leading_error(cell):
        return 0
    host = found[1].lower().removesuffix(".")
    with_port = found[2] and not host.isdigit()
    if with_port or _PRIVATE_HOST.fullmatch(host) or ("." in host and _suffixes().publicsuffix(host)):
        return 2 if found[1].islower() else 1
    return 0


def trimmed(cell: str) -> str:
    return _REMARK.split(cell.strip(_EDGES), maxsplit=1)[0]


def _shown(row: Row) -> str:
    # What stands before an @ may be a password.
    text = re.sub(r"\S+@", "…@", row.separator.join(row.cells).strip()[:4096])
    return repr(text if len(text) <= 60 else f"{text[:60]}…")


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False)
