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
            (folder / "images" / sample.document["file"]).write_bytes(sample.file.data)
            outlines.with_suffix(".json").write_bytes(json_line(sample.document))
            if sample.file.overlay:
                outlines.with_suffix(".svg").write_bytes(sample.file.overlay.encode())


FOLDER = Format("folder", fill=_fill, images_as=("original", "auto", "jpeg", "png", "thumbnail"))
