"""A plain folder: each image, its record with its outlines, and a drawing of them."""

import contextlib
from pathlib import Path

from shapecrawl_runtime.formatting import json_line
from shapecrawl_search.exports.interface import Format
from shapecrawl_search.exports.source import Export


async def _fill(export: Export, folder: Path) -> None:
    (folder / "images").mkdir()
    (folder / "outlines").mkdir()
    async with contextlib.aclosing(export.samples("original", overlay=True)) as samples:
        async for sample in samples:
            outlines = folder / "outlines" / sample.key
            files = {
                folder / "images" / sample.document["file"]: sample.file.data,
                outlines.with_suffix(".json"): json_line(sample.document),
            }
            if sample.file.overlay:
                files[outlines.with_suffix(".svg")] = sample.file.overlay.encode()
            for path, data in files.items():
                path.write_bytes(data)
                await export.on_file(path)


FOLDER = Format("folder", fill=_fill, images_as=("original", "auto", "jpeg", "png", "thumbnail"))
