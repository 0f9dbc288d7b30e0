"""The one file that says what the index folder holds. What it does not name does not count."""

import hashlib
import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from shapecrawl_search.index.checkpoint import Checkpoint

_FILE = "manifest"
BUILD_PREFIX = "build-"


class Manifest(BaseModel):
    format: int
    spaces: dict[str, int]
    """The version of each vector space that has been built."""
    build: str = Field(default_factory=lambda: BUILD_PREFIX + uuid.uuid4().hex)
    segments: dict[str, list[str]] = {}
    """The oldest first, each with the keys of its vectors."""
    checkpoint: Checkpoint = Field(default_factory=Checkpoint)
    deleted_since: float | None = None
    """The time of the oldest change whose deleted words are still in the word index's files."""
    files: dict[str, tuple[int, int]] = {}
    """Each file's size and modification time, which reveal damage without reading the file."""

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None if it, or any file that it names, is missing or not as it was written."""
        try:
            checksum, _, body = (folder / _FILE).read_bytes().partition(b"\n")
            manifest = cls.model_validate_json(body)
            files = {name: _size_and_time(folder / name) for name in manifest.files}
        except (FileNotFoundError, NotADirectoryError, ValidationError):
            return None
        return manifest if checksum == _checksum(body) and files == manifest.files else None

    def write(self, folder: Path, paths: Iterable[Path]) -> None:
        files = {path.relative_to(folder).as_posix(): _size_and_time(path) for path in paths}
        for name, _ in files.items() - self.files.items():
            _sync(folder / name)
        self.files = files
        body = self.model_dump_json().encode()
        partial = folder / f"{_FILE}.part"
        partial.write_bytes(_checksum(body) + b"\n" + body)
        _sync(partial)
        partial.replace(folder / _FILE)


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _size_and_time(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
