"""Text, CSV and TSV. The first lines give the header and the separator, and all rows the columns' types."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from shapecrawl.inputs.lists.cell_types import Column, typed
from shapecrawl.inputs.lists.files import LONGEST_LINE, ListFile, Record
from shapecrawl.inputs.seeds import Row, doubtful_separator, is_comment, likeness, rows_of, trimmed

_HEAD_LINES = 200
_LINES_IN_A_ROW = 200


class Delimited:
    def __init__(self, file: ListFile, is_url_heading: Callable[[str], bool]) -> None:
        csv.field_size_limit(LONGEST_LINE)
        self._file = file
        self.remarks: list[str] = []
        head = list(islice(file.lines(), _HEAD_LINES))
        rows = list(rows_of(head))
        first = next((at for at, row in enumerate(rows) if _has_address(row)), len(rows))
        above, below = rows[:first], rows[first:]
        header = _header(above, below, is_url_heading)
        if header:
            self._separator, self._start = header.separator, header.line
            self._headings = [cell.strip() for cell in header.cells]
            for row in above[: above.index(header)]:
                self.remarks.append(f"line {row.line} stands above the header, and is taken for a title.")
        else:
            shapes = Counter((row.separator, len(row.cells)) for row in below)
            self._separator, width = max(shapes, key=shapes.__getitem__, default=("", 1))
            self._start, self._headings = 0, [""] * width
            if mark := doubtful_separator(head):
                advice = f"If it starts another column, add a header such as url{mark}caption."
                self.remarks.append(f"each {mark!r} is taken as part of its URL. {advice}")
        self._all_names = _names(self._headings)
        self._types = self._find_types()
        self.names = list(self._types)
        self.times = [name for name, kind in self._types.items() if kind == "time"]

    def keep_as_text(self, name: str) -> None:
        self._types[name] = "text"

    def records(self) -> Iterator[Record]:
        for record in self._texts():
            cells = {name: typed(record.cells.get(name, ""), kind) for name, kind in self._types.items()}
            yield record._replace(cells=cells)

    def _find_types(self) -> dict[str, str]:
        columns = {name: Column() for name in self._all_names}
        for record in self._texts():
            for name, cell in () if record.fault else record.cells.items():
                columns[name].meet(cell, record.line)
        # Where a comma is the decimal mark, a point may group thousands.
        commas = self._separator == ";" or any(column.has_decimal_comma for column in columns.values())
        types = {}
        for (name, column), heading in zip(columns.items(), self._headings, strict=True):
            if heading or column.filled:
                types[name], doubt = column.verdict(decimal_commas=commas)
                if doubt:
                    self.remarks.append(f"the column {name} stays text: {doubt}.")
        return types

    def _texts(self) -> Iterator[Record]:
        lines, ahead = islice(enumerate(self._file.lines(), 1), self._start, None), deque[tuple[int, str]]()
        width = len(self._headings)
        while True:
            ahead.extend(islice(lines, _LINES_IN_A_ROW - len(ahead)))
            if not ahead:
                return
            number, line = ahead[0]
            cells, taken = self._split(line, ahead)
            for _ in range(taken):
                ahead.popleft()
            cells = [cell.strip() for cell in cells]
            # A caption may start with a hashtag, but then a URL follows it.
            if not any(cells) or cells == self._headings or (is_comment(line) and not _any_url(cells[1:])):
                continue
            fault = ""
            if any(cells[width:]):
                fault = (
                    f"It has more cells than the others. Put quotes round any that holds {self._separator!r}."
                )
            yield Record(dict(zip(self._all_names, cells, strict=False)), number, fault)

    def _split(self, line: str, ahead: deque[tuple[int, str]]) -> tuple[list[str], int]:
        """A row's cells, and how many lines it spans."""
        separator = self._separator
        if not separator:
            return [trimmed(line).strip('"')], 1
        if '"' in line:
            # After a tab, a quote that spaces precede is part of the text.
            reader = csv.reader(
                (f"{text}\n" for _, text in ahead),
                delimiter=separator,
                skipinitialspace=separator != "\t",
                strict=True,
            )
            try:
                cells = next(reader)
            except csv.Error:
                return self._with_stray_quote(line), 1
            swallowed = (text.split(separator) for _, text in islice(ahead, 1, reader.line_num))
            if reader.line_num == 1 or not self._is_row(line.split(separator)):
                return cells, reader.line_num
            if not all(map(self._is_row, swallowed)):
                return cells, reader.line_num
            return self._with_stray_quote(line), 1
        return line.split(separator), 1

    def _is_row(self, cells: Sequence[str]) -> bool:
        return len(cells) == len(self._headings) and _any_url(cells)

    def _with_stray_quote(self, line: str) -> list[str]:
        """Whole pairs of quotes round a cell still count, and any other quote is text."""
        mark = re.escape(self._separator)
        cells = re.findall(rf'(?:^|{mark})(?: *"((?:[^"]|"")*)" *(?={mark}|$)|([^{mark}]*))', line)
        return [quoted.replace('""', '"') or bare for quoted, bare in cells]


def _any_url(cells: Sequence[str]) -> bool:
    return any(cell.lstrip(' "').startswith(("http://", "https://")) for cell in cells)


def _has_address(row: Row) -> bool:
    """Not a heading such as `photo.id`, which could be a host."""
    return any(likeness(cell) and "/" in cell for cell in row.cells)


def _header(above: Sequence[Row], below: Sequence[Row], is_url_heading: Callable[[str], bool]) -> Row | None:
    named = [row for row in above if any(is_url_heading(cell.strip()) for cell in row.cells)]
    width = Counter(len(row.cells) for row in below).most_common(1)[0][0] if below else 0
    full = [row for row in above if len(row.cells) == width > 1 and sum(map(bool, row.cells)) > 1]
    # A title may name URLs too, but it fills fewer cells.
    return max(named or full, key=lambda row: sum(map(bool, row.cells)), default=None)


def _names(headings: Sequence[str]) -> list[str]:
    names: list[str] = []
    for number, heading in enumerate(headings, 1):
        name = heading or f"column{number}"
        while name in names:
            name += f"_{number}"
        names.append(name)
    return names
