"""One JSON object a line."""

from collections.abc import AsyncIterator

from shapecrawl_runtime.formatting import json_line
from shapecrawl_search.exports.interface import CHUNK_BYTES, Format, SingleFile
from shapecrawl_search.exports.source import Export


async def _stream(export: Export) -> AsyncIterator[bytes]:
    lines = bytearray()
    async for document in export.documents():
        lines += json_line(document)
        if len(lines) >= CHUNK_BYTES:
            yield bytes(lines)
            lines.clear()
    yield bytes(lines)


JSONL = Format("jsonl", SingleFile("application/x-ndjson", ".jsonl", _stream))
