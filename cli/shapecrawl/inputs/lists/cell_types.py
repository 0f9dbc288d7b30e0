"""A text column's type: the first that all its cells have. What is in doubt stays text. No I/O."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from shapecrawl.inputs.spreadsheet_errors import leading_error

_MISSING = frozenset({"", "-", "na", "n/a", "nan", "null", "none", "\\n"})


def _time(cell: str) -> date:
    return date.fromisoformat(cell) if len(cell) == 10 else datetime.fromisoformat(cell)


# A number with leading zeros, or too long for 64 bits, is an identifier.
_TYPES: dict[str, tuple[re.Pattern[str], Callable[[str], Any]]] = {
    "integer": (re.compile(r"-?(0|[1-9][0-9]{0,18})"), int),
    "number": (re.compile(r"-?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?"), float),
    "flag": (re.compile(r"true|false", re.IGNORECASE), lambda cell: cell.lower() == "true"),
    "time": (re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"), _time),
}
_LIKE_A_VALUE = re.compile(
    r"[-+−($€£]*\s?\d[\d.．,/:'’\s]*[%)€$-]?|(\d\d?[ -])?\w{3,9}\.?[ -](\d\d?, )?\d{4}"
)
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,\d+")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Column:
    def __init__(self) -> None:
        self.filled = False
        self.has_decimal_comma = False
        self._possible = list(_TYPES)
        self._values = 0
        self._misfit = ""
        self._grouped = ""
        """A cell such as 1.234."""
        self._has_decimal_point = False

    def meet(self, cell: str, line: int | None) -> None:
        self.filled |= bool(cell)
        if not self._possible or _is_missing(cell):
            return
        self._possible = [kind for kind in self._possible if _fits(cell, kind)]
        if not self._possible:
            self.has_decimal_comma = bool(_DECIMAL_COMMA.fullmatch(cell))
            if self._values or _LIKE_A_VALUE.fullmatch(cell[:100]):
                self._misfit = f"{cell[:40]!r} in line {line} is no plain number or ISO date"
        elif "." in cell and not self._has_decimal_point:
            self._has_decimal_point = not _THOUSANDS.fullmatch(cell)
            self._grouped = self._grouped or f"{cell!r} in line {line} may be thousands or a fraction"
        self._values += 1

    def verdict(self, *, decimal_commas: bool) -> tuple[str, str]:
        """Its type, and why that is text if it looks like another."""
        if not self._values or not self._possible:
            return "text", self._misfit
        if decimal_commas and self._grouped and not self._has_decimal_point:
            return "text", self._grouped
        return self._possible[0], ""


def typed(cell: str, kind: str) -> Any:
    if kind == "text":
        return cell or None
    if _is_missing(cell):
        return None
    try:
        return _TYPES[kind][1](cell)
    except ValueError:  # A row with a fault has had no say in the type.
        return cell


def _is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or (cell[0] in "#E" and leading_error(cell) == cell)


def _fits(cell: str, kind: str) -> bool:
    pattern, convert = _TYPES[kind]
    try:
        value = convert(cell) if pattern.fullmatch(cell) else None
    except ValueError:
        return False
    return value is not None and (kind != "integer" or abs(value) < 2**63)
