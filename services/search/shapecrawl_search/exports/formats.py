"""The table of formats, and which requests each can serve."""

import importlib.util
from collections.abc import AsyncIterator
from dataclasses import dataclass

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.exports.coco import COCO
from shapecrawl_search.exports.csv import CSV
from shapecrawl_search.exports.folder import FOLDER
from shapecrawl_search.exports.interface import Format
from shapecrawl_search.exports.jsonl import JSONL
from shapecrawl_search.exports.parquet import PARQUET
from shapecrawl_search.exports.request import ExportRequest
from shapecrawl_search.exports.source import Export
from shapecrawl_search.exports.webdataset import WEBDATASET
from shapecrawl_search.exports.zip import ZIP

FORMATS = {format.name: format for format in (JSONL, CSV, PARQUET, WEBDATASET, COCO, FOLDER, ZIP)}


@dataclass(frozen=True)
class Download:
    media_type: str
    extension: str
    """With its dot."""
    chunks: AsyncIterator[bytes]


def format_named(name: str) -> Format:
    format = FORMATS.get(name.strip().lower())
    if format is None:
        raise ShapecrawlError(f"There is no format named {name}. Choose from {', '.join(FORMATS)}.")
    return format


def check_fit(request: ExportRequest, format: Format, *, single_file: bool) -> None:
    request.check()
    if format.images_as and request.records != "images":
        raise ShapecrawlError(
            f"The format {format.name} holds images. Export {request.records} as jsonl, csv or parquet."
        )
    if single_file and not format.file:
        raise ShapecrawlError(f"The format {format.name} is a folder of files. Name one with `export --out`.")
    if request.images_as and not format.images_as:
        raise ShapecrawlError(
            f"The format {format.name} holds no image files. "
            "--images-as is for zip, webdataset, coco and folder."
        )
    if request.faces and not format.images_as:
        raise ShapecrawlError(
            f"The format {format.name} holds no image files to {request.faces}. Choose folder or webdataset."
        )
    if request.resize and not format.images_as:
        raise ShapecrawlError(
            f"The format {format.name} holds no image files to resize. "
            "Choose zip, folder, coco or webdataset."
        )
    if request.faces == "crop" and format is COCO:
        raise ShapecrawlError("Crops have no outlines for the format coco. Choose folder or webdataset.")
    if request.images_as not in (None, *format.images_as):
        raise ShapecrawlError(
            f"The format {format.name} takes images as {', '.join(format.images_as)}, which training code "
            f"can read. The format folder takes them as {request.images_as}."
        )
    if request.shard_size and (single_file or not format.sharded):
        raise ShapecrawlError("--shard-size is for --format webdataset with a folder as --out.")
    if format.extra and importlib.util.find_spec(format.extra[1]) is None:
        extra, module = format.extra
        raise ShapecrawlError(
            f"The format {format.name} needs {module}, of the extra `{extra}`. Run: pip install {module}"
        )


async def start_download(export: Export, format: Format) -> Download:
    check_fit(export.request, format, single_file=True)
    await export.check()
    assert format.file
    return Download(format.file.media_type, format.file.extension, format.file.stream(export))
