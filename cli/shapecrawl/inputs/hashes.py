"""A list of images by SHA-256: as people type it, as a table, or as the JSON of a search or an export."""

import csv
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from w3lib.encoding import html_to_unicode

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.exports.request import Pick

_HASH = re.compile(r"(?<![0-9a-z])[0-9a-f]{64}(?![0-9a-z])", re.IGNORECASE)
_HEADING = re.compile(r"(sha-?256|hash|hashes)", re.IGNORECASE)
_SPACE = re.compile(r"\s*")


def read_hashes(path: Path) -> list[Pick]:
    """In their order. `-` is standard input."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else path.expanduser().read_bytes()
    except OSError as error:
        raise ShapecrawlError(f"Cannot read {name}: {error.strerror}.") from None
    text = html_to_unicode(None, data)[1].replace("\ufeff", "")
    is_json = re.match(r'\s*(\{|\[\s*["{\]])', text)
    picks = list(_from_json(text, name) if is_json else _from_lines(text, name))
    if not picks:
        raise ShapecrawlError(f"There is no image's SHA-256 in {name}.")
    return picks


def _from_json(text: str, name: str) -> Iterator[Pick]:
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, space.end())
            yield from _in_value(value, name)
        except json.JSONDecodeError as error:
            raise ShapecrawlError(f"Line {error.lineno} of {name} is not valid JSON: {error.msg}.") from None
        except RecursionError:
            raise ShapecrawlError(f"The JSON in {name} is nested too deeply.") from None


def _in_value(value: Any, name: str) -> Iterator[Pick]:
    if isinstance(value, dict) and "sha256" not in value:
        value = value.get("results", value)
    if isinstance(value, list):
        for item in value:
            yield from _in_value(item, name)
        return
    record = value if isinstance(value, dict) else {"sha256": value}
    sha256, score = record.get("sha256"), record.get("score")
    if not (isinstance(sha256, str) and _HASH.fullmatch(sha256)):
        raise ShapecrawlError(f"In {name}, {json.dumps(value)[:80]} is no SHA-256, and has no `sha256`.")
    yield Pick(sha256.lower(), float(score) if isinstance(score, int | float) and 0 <= score <= 1 else None)


def _from_lines(text: str, name: str) -> Iterator[Pick]:
    lines = re.sub(r"(?i)\Asep=.\s", "\n", text).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    content = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t,;")[:1] not in "#"]
    if content and not _HASH.search(content[0][1]):
        for separator in ",;\t":
            cells = [cell.strip(' "') for cell in content[0][1].split(separator)]
            if columns := [at for at, cell in enumerate(cells) if _HEADING.fullmatch(cell)]:
                yield from _from_table(lines, content[0][0], separator, columns[0], name)
                return
    for number, line in content:
        found = _HASH.findall(line)
        # A cut or mistyped hash beside whole ones would otherwise go unnoticed.
        if not found or re.search(r"(?i)(^|[\s,;\"'])[0-9a-z]{48,}($|[\s,;\"'])", _HASH.sub("", line)):
            raise _no_hash(number, line, name)
        yield from (Pick(one.lower()) for one in found)


def _from_table(lines: list[str], heading: int, separator: str, column: int, name: str) -> Iterator[Pick]:
    """Other columns may hold hashes too, such as those of copies."""
    rows = csv.reader(lines[heading:], delimiter=separator)
    try:
        for row in rows:
            if "".join(row).strip()[:1] not in "#":
                found = _HASH.search(row[column]) if column < len(row) else None
                if not found:
                    raise _no_hash(heading + rows.line_num, separator.join(row), name)
                yield Pick(found[0].lower())
    except csv.Error as error:
        raise ShapecrawlError(f"Line {heading + rows.line_num} of {name} cannot be read: {error}.") from None


def _no_hash(number: int, line: str, name: str) -> ShapecrawlError:
    return ShapecrawlError(
        f"Line {number} of {name} lacks a whole SHA-256, which is 64 digits and letters from a to f: "
        f"{line.strip()[:140]!r}"
    )
