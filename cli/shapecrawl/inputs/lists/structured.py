"""JSON Lines, JSON and Parquet, whose values bring their own types."""

import contextlib
import gzip
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from shapecrawl.inputs.lists.files import LONGEST_LINE, ListFile, Record

MOST_COLUMNS = 1000
_LARGEST_OBJECT = 2**27
_CHUNK = 2**16
_GAP = re.compile(r"[\s,]*")
_BATCH_ROWS = 1000


class Json:
    def __init__(self, file: ListFile, *, is_array: bool) -> None:
        self._file = file
        self._is_array = is_array
        self.times: list[str] = []
        self.remarks: list[str] = []
        names: dict[str, None] = {}
        for record in self.records():
            names |= dict.fromkeys(record.cells)
            if len(names) > MOST_COLUMNS:
                break
        self.names = list(names)

    def records(self) -> Iterator[Record]:
        if self._is_array:
            return map(_record, self._items())
        with self._file.text() as file:
            first = next((line for line in iter(lambda: file.readline(LONGEST_LINE), "") if line.strip()), "")
        try:
            is_row = _rows_in(json.loads(first)) is None
        except (ValueError, RecursionError):
            is_row = bool({".jsonl", ".ndjson"} & set(self._file.path.suffixes)) and first.strip() != "{"
        return self._lines() if is_row else map(_record, self._whole())

    def _lines(self) -> Iterator[Record]:
        for number, line in enumerate(self._file.lines(), 1):
            if line.strip():
                try:
                    yield _record(json.loads(line), number)
                except (ValueError, RecursionError) as error:
                    yield Record({}, number, f"It is not JSON: {getattr(error, 'msg', error)}.")

    def _items(self) -> Iterator[Any]:
        """Of an array, which need not fit in memory."""
        decoder, done = json.JSONDecoder(), 0
        with self._file.text() as file:
            text, at = file.read(_CHUNK).lstrip(), 1
            while True:
                gap = _GAP.match(text, at)
                at = gap.end() if gap else at
                if text.startswith("]", at):
                    if (text[at + 1 :] + file.read(_CHUNK)).strip():
                        raise self._file.error("goes on after its JSON array has ended.")
                    return
                try:
                    item, at = decoder.raw_decode(text, at)
                except (ValueError, RecursionError) as error:
                    more = file.read(_CHUNK)
                    if not more or len(text) - at > LONGEST_LINE:
                        cause = getattr(error, "msg", error)
                        raise self._file.error(f"is not valid JSON in item {done + 1:,}: {cause}.") from None
                    text, at = text[at:] + more, 0
                else:
                    done += 1
                    yield item

    def _whole(self) -> list[Any]:
        with self._file.text() as file:
            text = file.read(_LARGEST_OBJECT)
        if len(text) == _LARGEST_OBJECT:
            raise self._file.error("is one JSON object, too large to hold. Save it as JSON Lines.")
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise self._file.error(f"is not valid JSON: {error}.") from None
        rows = _rows_in(document)
        return [document] if rows is None else rows


def _rows_in(document: dict[str, Any]) -> list[Any] | None:
    """Of an object that is a whole table: by columns, as pandas writes it, or round an array of rows."""
    values = list(document.values())
    if any(isinstance(value, str) and "://" in value for value in values):
        return None
    arrays = [value for value in values if value and isinstance(value, list) and isinstance(value[0], dict)]
    if len(arrays) == 1:
        return arrays[0]
    if values and all(isinstance(value, dict | list) for value in values):
        columns = {
            name: cells if isinstance(cells, dict) else dict(enumerate(cells))
            for name, cells in document.items()
        }
        keys = dict.fromkeys(key for cells in columns.values() for key in cells)
        return [{name: cells.get(key) for name, cells in columns.items()} for key in keys]
    return None


def _record(item: Any, line: int | None = None) -> Record:
    if isinstance(item, str):
        return Record({"url": item}, line)
    return Record(item, line) if isinstance(item, dict) else Record({}, line, "It is not a JSON object.")


class Parquet:
    def __init__(self, file: ListFile) -> None:
        try:
            import pyarrow as pa
        except ImportError:
            raise file.error(
                "is Parquet, which needs pyarrow, of the extra `parquet`. Run: pip install pyarrow"
            ) from None
        self._file = file
        self.remarks: list[str] = []
        with self._opened() as table:
            # pandas saves its row numbers so.
            fields = [one for one in table.schema_arrow if not one.name.startswith("__index_level_")]
        self.names = [one.name for one in fields]
        self.times = [
            one.name for one in fields if pa.types.is_timestamp(one.type) or pa.types.is_date(one.type)
        ]

    def records(self) -> Iterator[Record]:
        with self._opened() as table:
            for batch in table.iter_batches(_BATCH_ROWS, columns=self.names, use_threads=False):
                for cells in zip(*map(_values, batch.columns), strict=True):
                    yield Record(dict(zip(batch.schema.names, cells, strict=True)))

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        with contextlib.ExitStack() as held:
            file: IO[bytes] = held.enter_context(self._file.binary())
            if isinstance(file, gzip.GzipFile):  # Parquet is read from its end.
                unpacked = held.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(file, unpacked)
                file = unpacked
            try:
                yield pq.ParquetFile(file, buffer_size=_CHUNK, pre_buffer=False)
            except (pa.ArrowException, OSError, ValueError) as error:
                raise self._file.error(f"cannot be read as Parquet: {error}") from None


def _values(column: Any) -> list[Any]:
    import pyarrow as pa

    if pa.types.is_timestamp(column.type):  # Python's times end at microseconds.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return list(column.to_pylist())
