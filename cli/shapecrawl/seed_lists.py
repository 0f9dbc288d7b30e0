"""Finding the URLs in a list or table of seeds. No I/O.

One column holds the seeds. A cell without a scheme counts only if it could not be a word or a name.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from publicsuffixlist import PublicSuffixList

from shapecrawl.seed_rows import Row, doubtful_separator, is_heading, rows_of
from shapecrawl.spreadsheet_errors import leading_error
from shapecrawl_web.urls import BadUrl, seed_url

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
    first = next((n for n, row in enumerate(rows) if any(map(_likeness, row.cells))), len(rows))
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
    if wide := next((row for row in rows if sum(map(bool, map(_likeness, row.cells))) > 1), None):
        found.remarks.append((wide.line, f"Several cells hold addresses. Only column {column + 1} is read."))
    if rows and header is None and (mark := doubtful_separator(lines)):
        advice = f"If it starts another column, add a header such as url{mark}name."
        found.remarks.append((rows[0].line, f"Each {mark!r} is taken as part of its URL. {advice}"))
    return found


def _column(rows: Sequence[Row], header: Row | None) -> int:
    scores: Counter[int] = Counter()
    for row in rows:
        scores.update({at: score for at, cell in enumerate(row.cells) if (score := _likeness(cell))})
    headings = dict(enumerate(header.cells if header else ()))

    def standing(at: int) -> tuple[bool, bool, int, int]:
        heading = headings.get(at, "")
        return heading.strip().lower() == "url", is_heading(heading), scores[at], -at

    return max(scores, key=standing, default=0)


def _url(row: Row, column: int, header: Row | None) -> str:
    cell = row.cells[column] if column < len(row.cells) else ""
    if header and len(row.cells) > len(header.cells) and re.search(r"\w/", cell):
        cell = _rejoined(row, column, len(header.cells))
    if not _likeness(cell):
        # Rows of a list that was typed need not agree on the column.
        others = [other for other in row.cells if _SCHEME.match(other) or len(row.cells) == 1]
        cell = next(filter(_likeness, others), "") if not header or len(row.cells) < len(header.cells) else ""
    if not cell:
        raise BadUrl(
            f"{_shown(row)} gives no web address. If it names a host, put http:// or https:// first."
        )
    if "\ufffd" in (cell := _trimmed(cell)):
        raise BadUrl("The URL is not in UTF-8. Save the file as UTF-8.")
    return seed_url(cell)


def _rejoined(row: Row, column: int, width: int) -> str:
    """The URL in a row that has more cells than the header."""
    if not any(cell.strip() for cell in row.cells[width:]):
        return row.cells[column]
    if column < width - 1:
        raise BadUrl(f"It has more cells than the header. Put quotes round any that holds {row.separator!r}.")
    return row.separator.join(row.cells[column:])


def _likeness(cell: str) -> int:
    """0 for what is no address. A name such as Amazon.com ranks below a host in small letters."""
    cell = _trimmed(cell)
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


def _trimmed(cell: str) -> str:
    return _REMARK.split(cell.strip(_EDGES), maxsplit=1)[0]


def _shown(row: Row) -> str:
    # What stands before an @ may be a password.
    text = re.sub(r"\S+@", "…@", row.separator.join(row.cells).strip()[:4096])
    return repr(text if len(text) <= 60 else f"{text[:60]}…")


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False)
