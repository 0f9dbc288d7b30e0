"""A polygon as people type or save it: pairs of numbers, a table, JSON or GeoJSON."""

import json
import os
import re
from pathlib import Path

from w3lib.encoding import html_to_unicode

from shapecrawl_runtime.errors import ShapecrawlError
from shapecrawl_schemas.images import Point

_MOST_BYTES = 2**22
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_HOLDERS = ("shapes", "polygon", "features", "geometry", "coordinates")
_FORMS = 'Give points as in "0,0 10,0 5,8", or a file with x and y on each line, JSON or GeoJSON.'


def read_polygon(given: str) -> list[Point]:
    """`given` is the points themselves, or a file's name."""
    if not os.path.isfile(given):
        cells = re.findall(r"[^\s,;()\[\]]+", given)
        if not all(map(_NUMBER.fullmatch, cells)):
            raise ShapecrawlError(f"There is no file {given}. {_FORMS}")
        return _paired(cells)
    with Path(given).open("rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ShapecrawlError(
            f"{given} is over {_MOST_BYTES // 2**20} MiB, which is too large for a polygon."
        )
    text = html_to_unicode(None, data)[1].strip()
    return _from_json(text, given) if text.startswith(("[", "{")) else _from_table(text, given)


def _paired(cells: list[str]) -> list[Point]:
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
    rows = []
    for number, line in enumerate(text.splitlines(), start=1):
        cells = _cells(line.partition("#")[0])
        if cells and all(map(_NUMBER.fullmatch, cells)):
            rows.append((number, cells))
        elif cells and rows:  # Before the first point it is a title or a header.
            raise ShapecrawlError(f"Line {number} of {name} is not a pair of numbers.")
    if len(rows) == 1:
        return _paired(rows[0][1])
    for number, cells in rows:
        if len(cells) != 2:
            raise ShapecrawlError(f"Line {number} of {name} has {len(cells)} numbers; it must have x and y.")
    return _paired([cell for _, cells in rows for cell in cells])


def _cells(line: str) -> list[str]:
    # Between other separators or inside quotes, a comma is a decimal one.
    cells = re.findall(r'[^\s;|"]+', line) if re.search(r'[;\t|"]', line) else re.findall(r"[^\s,]+", line)
    return [cell.strip(",").replace(",", ".") for cell in cells if cell.strip(",")]
