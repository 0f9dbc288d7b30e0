"""Sending local files to the index."""

import itertools
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from shapecrawl.client.api import Api, Refused, first_few, warn
from shapecrawl.client.waiting import until_searchable
from shapecrawl.inputs import captions
from shapecrawl.inputs.captions import Member
from shapecrawl.inputs.images import cause_of, read_image, walk
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.topics import MAX_BODY_BYTES

_AT_ONCE = 6
# Each waits for 10 s.
_TRIES = 6
_OF_THE_FILE = (409, 413, 422)
# Not every system's table of types knows them.
_NEWER_IMAGES = (".webp", ".avif", ".heic", ".heif", ".jfif")


@dataclass(repr=False)
class AddReport:
    added: dict[Path, str] = field(default_factory=dict)
    """Each file's hash."""
    failed: dict[Path, str] = field(default_factory=dict)
    """Each file's cause."""
    passed_over: int = 0
    """Files in the folders that are named neither as images nor as their captions."""
    warnings: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return (
            f"<AddReport: {len(self.added)} added, {len(self.failed)} failed, {self.passed_over} passed over>"
        )


def add(api: Api, paths: Sequence[Path]) -> AddReport:
    report, remarks = AddReport(), list[str]()

    def send(found: tuple[Member, str]) -> None:
        image, shown = found
        try:
            caption = captions.caption_in(image.sidecars)
        except captions.BadCaption as error:
            caption = ""
            remarks.append(f"{image.name} gets no caption: {error}.")
        try:
            report.added[Path(image.name)] = _sent(api, image, shown, caption)
        except Refused as error:
            if error.status not in _OF_THE_FILE:
                raise
            report.failed[Path(image.name)] = str(error).rstrip(".")

    images = _images_in(paths, api.server.folder if api.server else None, report)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        while batch := list(itertools.islice(images, 2 * _AT_ONCE)):
            list(threads.map(send, batch))
    causes = first_few([f"Cannot add {path}: {cause}." for path, cause in report.failed.items()])
    if not report.added:
        raise ShapecrawlError("\n".join(["No image was added.", *(causes or ["The paths hold none."])]))
    report.warnings = causes + first_few(remarks) + until_searchable(api)
    warn(report.warnings)
    return report


def _images_in(paths: Sequence[Path], data: Path | None, report: AddReport) -> Iterator[tuple[Member, str]]:
    """Each with the path that others may see. They go by their names, so other files are never sent."""

    def unreadable(error: OSError) -> None:
        report.failed[Path(error.filename)] = cause_of(error)

    others, used = set[Path](), set[Path]()
    for path, expected, shown in walk(paths, without=data, on_error=unreadable):
        try:
            if captions.is_shard(path):
                members = 0
                for member in captions.members_of(path):
                    members += 1
                    yield member._replace(name=f"{path}/{member.name}"), f"{shown}/{member.name}"
                if not members:
                    report.failed[path] = "it holds no image"
            elif (expected and path not in used) or path.suffix.lower() in _NEWER_IMAGES:
                sidecars = captions.sidecars_of(path)
                used.update(sidecars.values())
                texts = {suffix: captions.read_sidecar(file) for suffix, file in sidecars.items()}
                yield Member(str(path), read_image(path), texts), shown
            else:
                others.add(path)
        except OSError as error:
            report.failed[path] = cause_of(error)
    report.passed_over = len(others - used)


def _sent(api: Api, image: Member, shown: str, caption: str) -> str:
    if len(image.data) > MAX_BODY_BYTES:
        raise Refused(413, f"it has more than {MAX_BODY_BYTES:,} bytes")
    # A name need not be UTF-8, but a request must be.
    folder, _, name = os.fsencode(shown).decode(errors="replace").rpartition("/")
    params = {"name": name, "folder": folder, "caption": caption}
    for _ in range(_TRIES):
        answer = api.json("POST", "images", params=params, content=image.data)
        if "sha256" in answer:
            return str(answer["sha256"])
    raise ShapecrawlError("No indexer has stored the image. It is kept until one runs.")
