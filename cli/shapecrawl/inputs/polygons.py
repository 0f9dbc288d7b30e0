"""A polygon as people type or save it: pairs of numbers, a table, JSON or GeoJSON."""

import csv
import itertools
import json
import os
import re
from pathlib import Path

from w3lib.encoding import html_to_unicode

from shapecrawl.inputs.spreadsheet_errors import leading_error
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Point

_MOST_BYTES = 2**22
_LONGEST_LINE = 100_000
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_MISSING = {"", "-", "?", "na", "n/a", "nan", "null", "none", "inf", "-inf"}
_HOLDERS = ("shapes", "polygon", "features", "geometry", "coordinates")
_FORMS = 'Give points as in "0,0 10,0 5,8", or a file with x and y on each line, JSON or GeoJSON.'


def read_polygon(given: str) -> list[Point]:
    """`given` is the points themselves, or a file's name."""
    if not os.path.isfile(given):
        return _typed(given, f"There is no file {given}.")
    with Path(given).open("rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ShapecrawlError(
            f"{given} is over {_MOST_BYTES // 2**20} MiB, which is too large for a polygon."
        )
    text = html_to_unicode(None, data)[1]
    is_json = text.lstrip().startswith(("[", "{"))
    return _from_json(text.strip(), given) if is_json else _from_table(text, given)


def _typed(text: str, otherwise: str) -> list[Point]:
    cells = re.findall(r"[^\s,;()\[\]]+", text)
    if not all(map(_NUMBER.fullmatch, cells)):
        raise ShapecrawlError(f"{otherwise} {_FORMS}")
    if len(cells) % 2:
        raise ShapecrawlError(f"The polygon has {len(cells)} numbers, which do not make pairs. {_FORMS}")
    return [(float(x), float(y)) for x, y in zip(cells[::2], cells[1::2], strict=True)]


def _from_json(text: str, name: str) -> list[Point]:
    """The first ring of points in the document."""
    try:
        node = json.JSONDecoder().raw_decode(text)[0]
        while isinstance(node, dict) or not isinstance(node[0], list) or isinstance(node[0][0], list):
            if isinstance(node, dict):
                node = next(node[key] for key in _HOLDERS if key in node)
            elif isinstance(node, list):
                node = node[0]
            else:
                raise TypeError
        return [(float(x), float(y)) for x, y in node]
    except json.JSONDecodeError as error:
        raise ShapecrawlError(f"{name} is not valid JSON: {error}.") from None
    except (LookupError, TypeError, ValueError, OverflowError, StopIteration, RecursionError):
        raise ShapecrawlError(f"{name} holds no list of [x, y] points. {_FORMS}") from None


def _from_table(text: str, name: str) -> list[Point]:
    lines = dict(enumerate(text.splitlines(), start=1))
    rows = []
    for number, line in lines.items():
        cells = _cells(line)
        if any(cells) and (leading_error(line) or not cells[0].startswith(("#", "```"))):
            rows.append((number, cells))
    if len(rows) == 1:
        return _typed(text, f"{name} holds no points.")
    header = next((at for at, (_, cells) in enumerate(rows) if {"x", "y"} <= {*cells}), None)
    if header is None:
        rows = list(itertools.dropwhile(lambda row: _is_title(lines[row[0]]), rows))
        pairs = [(number, list(filter(None, cells))) for number, cells in rows]
    else:
        columns = [rows[header][1].index(axis) for axis in "xy"]
        pairs = [(n, [cells[at] for at in columns if at < len(cells)]) for n, cells in rows[header + 1 :]]
    for number, pair in pairs:
        if len(pair) != 2 or not all(map(_NUMBER.fullmatch, pair)):
            hint = " Name the columns x and y in a header." if header is None and len(pair) > 2 else ""
            shown = lines[number].strip()[:60]
            raise ShapecrawlError(f"Line {number} of {name} is not a pair of numbers: {shown!r}.{hint}")
    return [(float(x), float(y)) for _, (x, y) in pairs]


def _is_title(line: str) -> bool:
    """Or a header. A row whose values are missing is a point all the same."""
    cells = _cells(line)
    if any(map(_NUMBER.fullmatch, cells)) or {*cells} <= _MISSING:
        return False
    return not leading_error(line.lstrip(",;|"))


def _cells(line: str) -> list[str]:
    separator = next((mark for mark in "\t;|," if mark in line), " ")
    cells = next(
        csv.reader([line.strip(" ")[:_LONGEST_LINE]], delimiter=separator, skipinitialspace=True), []
    )
    # A comma that is left inside a cell is a decimal one.
    return [cell.strip().lower().replace(",", ".") for cell in cells]
