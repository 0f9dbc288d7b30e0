"""A list's file, whose format is told by its content."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol, cast

from w3lib.encoding import read_bom

from shapecrawl_schemas.errors import ShapecrawlError

LONGEST_LINE = 2**22


class Record(NamedTuple):
    cells: dict[str, Any]
    line: int | None = None
    fault: str = ""
    """Why it cannot be read."""


class Source(Protocol):
    names: list[str]
    times: list[str]
    """The columns that hold dates or times."""
    remarks: list[str]

    def records(self) -> Iterator[Record]:
        """From the start, each time."""


@dataclass(frozen=True)
class ListFile:
    path: Path
    encoding: str = field(default="utf-8")

    def error(self, cause: str) -> ShapecrawlError:
        return ShapecrawlError(f"{self.path} {cause}")

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") as file:
            packed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise self.error(f"is damaged or cut short: {error}.") from None

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.binary() as file:
            encoding, mark = read_bom(file.read(4))
            file.seek(len(mark or b""))
            try:
                yield io.TextIOWrapper(file, encoding or self.encoding)
            except UnicodeError:
                raise self.error(
                    f"is not text in {(encoding or self.encoding).upper()}. "
                    "Save it as UTF-8, or name its encoding, as in --encoding cp1252."
                ) from None

    def lines(self) -> Iterator[str]:
        with self.text() as file:
            while line := file.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise self.error(f"has a line of more than {LONGEST_LINE:,} characters.")
                if "\0" in line:
                    raise self.error("is not plain text. Save it as CSV, in UTF-8.")
                # Where files were joined, each may have brought its mark.
                yield line.removesuffix("\n").removeprefix("\ufeff")
