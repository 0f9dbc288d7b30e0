"""Parquet, a row group at a time. The schema is the same whatever the rows hold."""

import asyncio
import io
from collections.abc import AsyncIterator, Mapping
from typing import Any

from shapecrawl_search.exports.documents import Document
from shapecrawl_search.exports.interface import Format, SingleFile
from shapecrawl_search.exports.list_columns import PREFIX, for_arrow
from shapecrawl_search.exports.source import Export

# As Python objects, rows take many times the room that they do in Arrow.
_BATCH_ROWS = 200
_GROUP_BYTES = 16 * 2**20


class _Outlet(io.RawIOBase):
    """Holds what was written until it is taken."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


async def _stream(export: Export) -> AsyncIterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema, outlet, group, held = _schema(export.fields), _Outlet(), [], 0
    with pq.ParquetWriter(outlet, schema, compression="zstd") as writer:
        async for rows in _batches(export):
            group.append(await asyncio.to_thread(pa.RecordBatch.from_pylist, rows, schema))
            held += group[-1].nbytes
            if held >= _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, held = [], 0
                yield outlet.take()
        if group:
            writer.write_table(pa.Table.from_batches(group))
    yield outlet.take()


async def _batches(export: Export) -> AsyncIterator[list[Document]]:
    times = [name for name, kind in export.fields.items() if kind == "time"]
    rows = []
    async for document in export.documents():
        document = for_arrow(document, export.fields)
        rows.append(
            document | {name: round(document[name] * 1000) for name in times if document[name] is not None}
        )
        if len(rows) == _BATCH_ROWS:
            yield rows
            rows = []
    if rows:
        yield rows


def _schema(fields: Mapping[str, str]) -> Any:
    import pyarrow as pa

    ring = pa.list_(pa.list_(pa.float64()))
    shape = {"polygon": ring, "holes": pa.list_(ring), "confidence": pa.float64(), "method": pa.string()}
    box = pa.list_(pa.int64())
    face = {"box": box, "score": pa.float64()}
    types = {
        "text": pa.string(),
        "texts": pa.list_(pa.string()),
        "integer": pa.int64(),
        "number": pa.float64(),
        "flag": pa.bool_(),
        "licensing": pa.list_(pa.struct({"licence": pa.string(), "page": pa.string()})),
        "time": pa.timestamp("ms", "UTC"),
        "shapes": pa.list_(pa.struct(shape)),
        "faces": pa.list_(pa.struct(face)),
        "objects": pa.list_(pa.struct(face | {"kind": pa.string(), "detector": pa.string()})),
        "boxes": pa.list_(box),
        "iso_time": pa.timestamp("us", "UTC"),
        "numbers": pa.list_(pa.float64()),
        "json": pa.string(),
    }
    row = {"list": pa.string(), "row": pa.int64(), "url": pa.string(), "caption": pa.string()}
    cells = {name: types[kind] for name, kind in fields.items() if name.startswith(PREFIX)}
    types["rows"] = pa.list_(pa.struct(row | cells))
    return pa.schema({name: types[kind] for name, kind in fields.items()})


PARQUET = Format(
    "parquet",
    SingleFile("application/vnd.apache.parquet", ".parquet", _stream, binary=True),
    extra=("parquet", "pyarrow"),
)
