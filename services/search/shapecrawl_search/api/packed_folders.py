"""The export formats that are folders, as one tar for a download."""

import asyncio
import tarfile
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from pathlib import Path

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.exports import Export, Format
from shapecrawl_search.exports.interface import SingleFile

_CHUNK_BYTES = 2**20


def packed(format: Format, scratch: Path) -> Format:
    """The whole folder is first made under `scratch`, as its index files are known only at the end."""

    async def stream(export: Export) -> AsyncIterator[bytes]:
        assert format.fill
        try:
            with tempfile.TemporaryDirectory(prefix=".export-", dir=scratch) as folder:
                await format.fill(export, Path(folder))
                chunks = _tar_of(Path(folder))
                while chunk := await asyncio.to_thread(next, chunks, b""):
                    yield chunk
        except OSError as error:
            raise ShapecrawlError(f"Cannot make the export in {scratch}: {error.strerror}.") from error

    return replace(format, file=SingleFile("application/x-tar", ".tar", stream, binary=True))


def _tar_of(folder: Path) -> Iterator[bytes]:
    """`tarfile` would hold a whole shard in memory before any of it could be sent."""
    for path in filter(Path.is_file, folder.rglob("*")):
        member = tarfile.TarInfo(path.relative_to(folder).as_posix())
        member.size, member.mtime = path.stat().st_size, int(path.stat().st_mtime)
        yield member.tobuf()
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
        if padding := -member.size % tarfile.BLOCKSIZE:
            yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)
