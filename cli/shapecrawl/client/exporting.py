"""Writing an export to a local path. The server sends a folder as a tar."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, get_args

from shapecrawl.base.whole_files import whole_file, whole_folder
from shapecrawl.client.api import Api, warn
from shapecrawl.client.results import Image
from shapecrawl.client.searching import (
    By,
    Location,
    Picture,
    Points,
    SearchOptions,
    api_fields,
    example_fields,
    hashes_of,
)
from shapecrawl_runtime.s3_address import is_s3
from shapecrawl_schemas.errors import ShapecrawlError

Format = Literal["zip", "jsonl", "csv", "parquet", "webdataset", "coco", "folder"]

MOST_HASHES = 10_000
BY_EXTENSION = {
    ".zip": "zip",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
    ".tar": "webdataset",
}
_FOLDERS = ("webdataset", "coco", "folder")


class ExportOptions(SearchOptions, total=False):
    text: str
    image: Picture
    sketch: Picture | Sequence[Points]
    polygon: Points | Location
    by: By
    top: int
    min_score: float
    unique: bool
    resize: int
    images_as: Literal["original", "auto", "jpeg", "png", "thumbnail"]
    faces: Literal["crop", "blur"]


@dataclass(frozen=True)
class ExportReport:
    path: Path
    exported: int
    left_out: int
    """Images that were asked for and are not in the export. The warnings say why."""
    warnings: list[str]


def export(
    api: Api, path: Path, images: Iterable[Image | str] | None, format: str | None, options: Mapping[str, Any]
) -> ExportReport:
    if is_s3(str(path)):
        raise ShapecrawlError(
            "This writes to a disk. For S3, run `shapecrawl export --out s3://bucket/name`."
        )
    question = api_fields(options) | _format_fields(path, format)
    examples = [question.pop(name, None) for name in ("image", "sketch", "polygon")]
    question |= example_fields(api, *examples)
    if images is not None:
        question["hashes"] = _listed(images)
    elif options.get("top") is None and options.get("min_score") is None:
        if (
            any(one is not None for one in examples)
            or question.get("good")
            or question.get("by") == "meaning"
        ):
            raise ShapecrawlError("This search ranks all images. Say where to cut, with top or min_score.")
        # As in the command, words alone choose the images that have them.
        question["every_match"] = question.get("by", "auto") == "auto" and "bad" not in question
    plan = api.json("POST", "exports", body=question)
    if not plan["count"]:
        causes = [*plan["notices"], *map(_omission, plan["left_out"])]
        raise ShapecrawlError("\n".join(["There is no image to export.", *causes]))
    source = plan["download"].removeprefix("/api/v1/")
    if "folder" in question:
        with whole_folder(path) as folder, tempfile.TemporaryFile(dir=folder) as packed:
            outcome = _download(api, source, packed)
            _unpack(packed, folder)
    else:
        with whole_file(path) as file:
            outcome = _download(api, source, file)
    warnings = [*plan["notices"], *map(_omission, outcome["left_out"])]
    warn(warnings)
    return ExportReport(path, outcome["count"], sum(one["count"] for one in outcome["left_out"]), warnings)


def _format_fields(path: Path, named: str | None) -> dict[str, Any]:
    formats, extension = ", ".join(get_args(Format)), "" if path.is_dir() else path.suffix.lower()
    implied = BY_EXTENSION.get(extension)
    format = named or implied
    if format is None:
        raise ShapecrawlError(
            f"The name {path} does not tell the format. End it in one of {', '.join(BY_EXTENSION)}, "
            f"or give format= as one of {formats}."
        )
    if format not in get_args(Format):
        raise ShapecrawlError(f"There is no format named {format}. Choose from {formats}.")
    if implied not in (None, format) or (format in _FOLDERS and extension in (".json", ".gz", ".tgz")):
        raise ShapecrawlError(f"The format is {format}, but {path} is named as a {extension} file.")
    if format in _FOLDERS and not implied:
        return {"folder": format}
    return {"extension": "tar" if format == "webdataset" else format}


def _listed(images: Iterable[Image | str]) -> list[str]:
    hashes = hashes_of(images)
    if not hashes:
        raise ShapecrawlError("The list of images is empty, so there is nothing to export.")
    if len(hashes) > MOST_HASHES:
        raise ShapecrawlError(
            f"A list may have {MOST_HASHES:,} images. Export it in parts, or choose by words and filters."
        )
    return hashes


def _download(api: Api, source: str, file: IO[bytes]) -> Any:
    """Returns the final counts, since a file may prove unreadable only while it is written."""
    with api.stream("GET", source, patient=True) as response:
        for chunk in response.iter_bytes():
            file.write(chunk)
    return api.json("GET", f"{source}/report")


def _unpack(packed: IO[bytes], folder: Path) -> None:
    packed.seek(0)
    with tarfile.open(fileobj=packed, mode="r|") as archive:
        for member in archive:
            target = (folder / member.name).resolve()
            content = archive.extractfile(member) if member.isfile() else None
            if content is None or not target.is_relative_to(folder.resolve()):
                raise ShapecrawlError(f"The server sent {member.name!r}, which is no file of an export.")
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(content, file)


def _omission(group: Mapping[str, Any]) -> str:
    named = ", ".join(one["url"] or one["sha256"] for one in group["images"][:3])
    return f"Left out {group['message'].rstrip('.')}: {named}{' and others' if group['count'] > 3 else ''}."
