"""A list of images: which columns hold the URLs and the captions, and each row as it is imported."""

import base64
import codecs
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from shapecrawl.inputs.lists.delimited import Delimited
from shapecrawl.inputs.lists.files import ListFile, Record, Source
from shapecrawl.inputs.lists.structured import MOST_COLUMNS, Json, Parquet
from shapecrawl.inputs.seeds import is_heading, likeness
from shapecrawl.inputs.spreadsheet_errors import leading_error
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.urls import ListRow
from shapecrawl_web.urls import BadUrl, canonical, resolve, seed_url

MOST_ROW_BYTES = 2**18
_SAMPLE_ROWS = 1000
_DEEPEST = 20
# In order of preference. Beside `image_url`, `url` is as a rule the page's.
_URL_NAMES = ("imageurl", "imgurl", "photoimageurl", "imagelink", "url", "image", "img", "src")
_CAPTION_NAMES = (
    *("caption", "captions", "text", "txt", "alt", "alttext", "imagecaption"),
    *("description", "title"),
)
_SUFFIXES = {".txt", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet"}
_NO_URL = "It has no URL."


@dataclass(frozen=True)
class Choices:
    url_column: str | None = None
    caption_column: str | None = None
    """Empty for none."""
    kept_columns: Sequence[str] | None = None
    encoding: str = "utf-8"


@dataclass(frozen=True, slots=True)
class Entry:
    row: ListRow
    line: int | None
    url: str = ""
    """Canonical. Empty if the row has a fault."""
    written: str = ""
    """What to ask for, if that is another."""
    fault: str = ""


def list_files(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the lists in it."""
    files = []
    for path in paths:
        if path.is_dir():
            inside = [one for one in sorted(path.iterdir()) if one.is_file() and one.name[0] not in "._"]
            lists = [one for one in inside if _SUFFIXES & set(map(str.lower, one.suffixes))]
            if not lists:
                raise ShapecrawlError(f"{path} holds no list. For a folder of images, use `shapecrawl add`.")
            files += lists
        elif path.is_file():
            files.append(path)
        elif path.exists() or str(path) == "-":
            raise ShapecrawlError("A list is read more than once, so it cannot be a pipe. Save it as a file.")
        else:
            raise ShapecrawlError(f"There is no file {path}. A list on the web has to be downloaded first.")
    return files


class ImageList:
    def __init__(self, path: Path, choices: Choices) -> None:
        try:
            codecs.lookup(choices.encoding)
        except LookupError:
            raise ShapecrawlError(f"--encoding: {choices.encoding!r} is unknown. Try cp1252.") from None
        self.path = path
        self._name = os.fsencode(path.name).decode(errors="replace")
        self._file = ListFile(path, choices.encoding)
        self._source = source = self._open(choices)
        self.remarks = source.remarks
        if len(source.names) > MOST_COLUMNS:
            raise self._file.error(f"has more than {MOST_COLUMNS:,} columns.")
        sample = list(islice(source.records(), _SAMPLE_ROWS))
        if not sample:
            raise self._file.error("holds no URL. Put one on each line, such as https://example.org/a.jpg.")
        self.url_column = self._given("--url-col", choices.url_column) or self._find_urls(sample)
        others = [name for name in source.names if name != self.url_column]
        self.caption_column = self._given("--caption-col", choices.caption_column)
        if choices.caption_column is None:
            self.caption_column = _first_named(others, _CAPTION_NAMES)
        if isinstance(source, Delimited):
            for name in filter(None, (self.url_column, self.caption_column)):
                source.keep_as_text(name)
        if choices.kept_columns is not None:
            others = [kept for typed in choices.kept_columns if (kept := self._given("--keep-col", typed))]
        self.other_columns = [name for name in others if name != self.caption_column]

    def entries(self) -> Iterator[Entry]:
        names = {column: _text(column).replace("\0", "") or "column" for column in self.other_columns}
        times = [name for column, name in names.items() if column in self._source.times]
        for number, record in enumerate(self._source.records(), 1):
            typed = _words(record.cells.get(self.url_column))
            row = ListRow(file=self._name, number=number, url=_without_login(typed[:10_000]), times=times)
            row.caption = _words(record.cells.get(self.caption_column or ""))
            row.columns = {name: _plain(record.cells.get(column)) for column, name in names.items()}
            try:
                if record.fault:
                    raise BadUrl(record.fault)
                if len(row.model_dump_json().encode()) > MOST_ROW_BYTES:
                    raise BadUrl(f"It has over {MOST_ROW_BYTES:,} bytes. Choose columns with --keep-col.")
                written = _address(typed)
            except BadUrl as error:
                yield Entry(row, record.line, fault=str(error))
            else:
                url = canonical(written)
                yield Entry(row, record.line, url, "" if url == written else written)

    def _open(self, choices: Choices) -> Source:
        with self._file.binary() as file:
            start = file.read(4)
        if start == b"PAR1":
            return Parquet(self._file)
        if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise self._file.error("is a workbook or an archive. Save the list as CSV.")
        with self._file.text() as text:
            opening = text.read(4096).lstrip()
        if re.match(r'\{\s*["}]|\[\s*[{"\]]', opening) or self.path.suffix.lower() in (".json", ".jsonl"):
            if not opening.startswith(("{", "[")):
                raise self._file.error("is not JSON: it starts with neither { nor [.")
            return Json(self._file, is_array=opening[0] == "[")
        wanted = (*_URL_NAMES, _key(choices.url_column or "url"))
        return Delimited(self._file, lambda cell: _key(cell) in wanted or is_heading(cell))

    def _given(self, flag: str, typed: str | None) -> str | None:
        names = self._source.names
        if not typed or typed in names:
            return typed or None
        found = _first_named(names, [_key(typed), f"column{typed}"])
        if found is None:
            raise self._file.error(f"has no column {typed!r} for {flag}. It has: {_listed(names)}.")
        return found

    def _find_urls(self, sample: Sequence[Record]) -> str:
        counts = Counter(
            name
            for record in sample
            for name, cell in record.cells.items()
            if isinstance(cell, str) and "/" in cell and likeness(cell)
        )
        holders = [name for name in self._source.names if counts[name]]
        likely = [name for name in holders if 2 * counts[name] > max(counts.values())]
        found = _first_named(holders, _URL_NAMES) or (likely[0] if len(likely) == 1 else None)
        if found:
            return found
        if likely:
            raise self._file.error(
                f"has URLs in several columns: {_listed(likely)}. Choose one with --url-col."
            )
        if found := _first_named(self._source.names, _URL_NAMES):
            return found
        fault = next((f" Its first fault: {record.fault}" for record in sample if record.fault), "")
        names = _listed(self._source.names)
        raise self._file.error(f"has no URL in its first rows. Give --url-col one of: {names}.{fault}")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _first_named(names: Sequence[str], wanted: Sequence[str]) -> str | None:
    return next((name for key in wanted for name in names if _key(name) == key), None)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(name[:60] for name in names[:30]) or "none"


def _address(typed: str) -> str:
    if not typed:
        raise BadUrl(_NO_URL)
    if typed.count("://") == 1 and "@" not in typed and (url := resolve(typed)):
        return url
    if not likeness(typed) or "/" not in typed:
        raise BadUrl(f"{_without_login(typed)[:100]!r} is not a web address.")
    checked = seed_url(typed)
    return resolve(typed) or checked


def _without_login(typed: str) -> str:
    return re.sub(r"^(\w+://)?[^/]*@", r"\1", typed) if "@" in typed else typed


def _words(cell: Any) -> str:
    """Several captions of one picture are all its words."""
    if isinstance(cell, list):
        return " ".join(filter(None, map(_words, cell)))
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    text = "" if (plain := _plain(cell)) is None else str(plain).strip(" \t\n\ufeff\u200b\u00a0")
    return "" if text.startswith("#") and leading_error(text) == text else text


def _text(text: str) -> str:
    """JSON can hold half a surrogate pair, and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _plain(value: Any, depth: int = 0) -> Any:
    """As a JSON value that both stores can hold."""
    match value:
        case None | bool():
            return value
        case str():
            return _text(value)
        case int():
            return value if -(2**63) <= value < 2**63 else str(value)
        case float():
            return value if math.isfinite(value) else None
        case date():
            return value.isoformat()
        case bytes():
            return base64.b64encode(value).decode()
        case list() | tuple() if depth < _DEEPEST:
            return [_plain(item, depth + 1) for item in value]
        case dict() if depth < _DEEPEST:
            return {_text(str(k)).replace("\0", ""): _plain(item, depth + 1) for k, item in value.items()}
    return _text(str(value))
