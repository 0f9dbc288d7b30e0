"""CSV for spreadsheets: a record is one line, and no cell is a formula or too long for Excel."""

import codecs
import csv
import io
import json
import re
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Self

from shapecrawl_runtime.formatting import harmless
from shapecrawl_search.exports.documents import Document
from shapecrawl_search.exports.interface import CHUNK_BYTES, Format, SingleFile
from shapecrawl_search.exports.omissions import Omission
from shapecrawl_search.exports.source import Export

LEFT_OUT = "left-out.csv"

_HELD_BYTES = 2**22
# Excel's limit, in UTF-16 units. It spills a longer cell into the next row, where it could be a formula.
_LONGEST_CELL = 32_767
# Where the list separator is a semicolon, Excel starts a cell at each one, even inside our quotes.
_BEFORE_FORMULA = re.compile(r'(^|;)(?=[\s"\ufeff\u200b]*[-=+@－＝＋＠])')
_BREAK = re.compile(r"[\t\r\n]+")


async def _stream(export: Export) -> AsyncIterator[bytes]:
    yield codecs.BOM_UTF8  # Without it, Excel assumes the system's code page.
    lines = io.StringIO()
    table = csv.writer(lines)
    table.writerow([*map(_text, export.fields), "cut"])  # A list may have named some.
    async for document in export.documents():
        table.writerow(_row(document, export.fields))
        if lines.tell() >= CHUNK_BYTES:
            yield lines.getvalue().encode()
            lines.seek(0)
            lines.truncate()
    yield lines.getvalue().encode()


class Listing:
    """A table that goes at the end of an archive. Until then it waits in a temporary file."""

    def __init__(self, fields: Mapping[str, str]) -> None:
        self.rows = 0
        self._fields = fields
        self._file = tempfile.SpooledTemporaryFile(_HELD_BYTES)  # noqa: SIM115 - closed in __exit__
        self._table = csv.writer(codecs.getwriter("utf-8-sig")(self._file))
        self._table.writerow(fields)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def size(self) -> int:
        return self._file.seek(0, io.SEEK_END)

    def add(self, document: Document) -> None:
        self.rows += 1
        self._table.writerow(_row(document, self._fields)[:-1])

    def chunks(self) -> Iterator[bytes]:
        self._file.seek(0)
        while chunk := self._file.read(CHUNK_BYTES):
            yield chunk


def listing_omissions(export: Export) -> Listing:
    listing = Listing(dict.fromkeys(Omission._fields, "text"))
    export.omissions.listeners.append(lambda omission: listing.add(omission._asdict()))
    return listing


def _row(document: Document, fields: Mapping[str, str]) -> list[object]:
    cells: list[object] = []
    cut = []
    for name, kind in fields.items():
        value = document[name]
        if kind == "json" and value is not None:
            value = json.dumps(value, ensure_ascii=False)
        if value is None or kind in ("integer", "number"):
            cells.append(value)
        elif kind == "flag":
            cells.append("true" if value else "false")
        elif kind == "time":
            cells.append(f"{datetime.fromtimestamp(value, UTC):%Y-%m-%d %H:%M:%S}")
        else:
            kept = value[:_LONGEST_CELL]
            while True:
                cell = _text(kept)
                units = len(cell.encode("utf-16-le")) // 2
                if units <= _LONGEST_CELL:
                    break
                kept = kept[: len(kept) * _LONGEST_CELL // units]
            cells.append(cell)
            if len(kept) < len(value):
                cut.append(name)
    return [*cells, " ".join(cut)]


def _text(value: str | list[Any]) -> str:
    if isinstance(value, list):
        # JSON has an escape for the semicolon, so a list comes back unchanged.
        return harmless(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).replace(";", r"\u003b")
    return _BEFORE_FORMULA.sub(r"\1'", harmless(_BREAK.sub(" ", value)))


CSV = Format("csv", SingleFile("text/csv; charset=utf-8", ".csv", _stream))
