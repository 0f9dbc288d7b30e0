"""WebDataset: tar files in which the members of a sample share a name and follow each other."""

import contextlib
import tarfile
from collections.abc import AsyncIterator
from pathlib import Path

from shapecrawl_runtime.formatting import json_line
from shapecrawl_search.exports.csv import LEFT_OUT, listing_omissions
from shapecrawl_search.exports.interface import Format, SingleFile
from shapecrawl_search.exports.request import ShardSize
from shapecrawl_search.exports.source import Export, Sample

_DEFAULT_SIZE = ShardSize(images=10_000, bytes=10**9)
_END = bytes(2 * tarfile.BLOCKSIZE)


async def _stream(export: Export) -> AsyncIterator[bytes]:
    with listing_omissions(export) as left_out:
        async with contextlib.aclosing(export.samples("jpeg")) as samples:
            async for sample in samples:
                yield _members(sample)
        if left_out.rows and export.request.reports_inside:
            # WebDataset's loader passes over a folder with such a name.
            member = tarfile.TarInfo(f"__report__/{LEFT_OUT}")
            member.size = left_out.size
            yield member.tobuf()
            for chunk in left_out.chunks():
                yield chunk
            yield bytes(-member.size % tarfile.BLOCKSIZE)
    yield _END


async def _fill(export: Export, folder: Path) -> None:
    most = export.request.shard_size or _DEFAULT_SIZE
    number, images, size = 0, 0, len(_END)

    def append(data: bytes) -> Path:
        path = folder / f"shard-{number:06}.tar"
        with path.open("ab") as shard:
            shard.write(data)
        return path

    async with contextlib.aclosing(export.samples("jpeg")) as samples:
        async for sample in samples:
            members = _members(sample)
            if images and (images == most.images or (most.bytes and size + len(members) > most.bytes)):
                await export.on_file(append(_END))
                number, images, size = number + 1, 0, len(_END)
            append(members)
            images, size = images + 1, size + len(members)
    append(_END)


def _members(sample: Sample) -> bytes:
    contents = {
        sample.file.extension: sample.file.data,
        "json": json_line(sample.document),
        "txt": sample.document["text"].encode(),
    }
    blocks = []
    for extension, data in contents.items():
        member = tarfile.TarInfo(f"{sample.key}.{extension}")
        member.size = len(data)
        blocks += [member.tobuf(), data, bytes(-len(data) % tarfile.BLOCKSIZE)]
    return b"".join(blocks)


WEBDATASET = Format(
    "webdataset",
    SingleFile("application/x-tar", ".tar", _stream, binary=True),
    _fill,
    # One extension for all samples, as loaders expect.
    images_as=("jpeg", "png", "thumbnail"),
    sharded=True,
)
