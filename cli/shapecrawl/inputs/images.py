"""Images on this machine: finding, reading and tracing them."""

import mimetypes
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from shapecrawl.base import terminal
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_schemas.crawls import Outlines
from shapecrawl_schemas.topics import MAX_BODY_BYTES
from shapecrawl_vision.base.errors import ImageError

if TYPE_CHECKING:
    from shapecrawl_vision.extraction import Extraction

_Result = TypeVar("_Result")
# Also where another system's disk is mounted, as in /mnt/c/Users/NAME or /media/NAME/DISK/home/NAME.
_HOME = re.compile(
    r"(/var|/usr|/export|/mnt/[^/]+|/Volumes/[^/]+|(/run)?/media(/[^/]+){1,2})?/(home|Users)/[^/]+"
)


class Candidate(NamedTuple):
    path: Path
    expected: bool
    """It was named, or its name is an image's, so it is worth a word if it is none."""
    shown: str
    """The path that others may see."""


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def walk(
    paths: Iterable[Path], *, without: Path | None, on_error: Callable[[OSError], None]
) -> Iterator[Candidate]:
    """The named files and those in the named folders, less hidden ones and the folder `without`."""
    excluded = without and without.resolve()
    for path in paths:
        if not path.is_dir():
            yield Candidate(path, expected=True, shown=shown_path(path, path))
            continue
        for folder, folders, names in os.walk(path, onerror=on_error):
            folders[:] = [name for name in _visible(folders) if Path(folder, name).resolve() != excluded]
            for file in (Path(folder, name) for name in _visible(names)):
                expected = (mimetypes.guess_type("_" + file.suffix)[0] or "").startswith("image/")
                # A pipe or a device would be waited on for good. A broken link is reported.
                if os.path.isfile(file) or (expected and not os.path.exists(file)):
                    yield Candidate(file, expected, shown_path(file, path))


def shown_path(file: Path, added: Path) -> str:
    """From the added folder down, with that folder's name. It starts below any home folder on the way."""
    file, added = Path(os.path.abspath(file)), Path(os.path.abspath(added))
    own_home = os.path.realpath(os.path.expanduser("~"))
    names = [file.name]
    for folder in file.parents:
        real = os.path.realpath(folder)
        is_home = real == own_home or _HOME.fullmatch(real) or _HOME.fullmatch(str(folder))
        if is_home or not folder.name or not folder.is_relative_to(added):
            break
        names.append(folder.name)
    # A name need not be UTF-8, but an event must be.
    return os.fsencode("/".join(reversed(names))).decode(errors="replace")


def read_image(path: Path) -> bytes:
    """One byte over the limit is enough for the decoder to refuse the file."""
    with path.open("rb") as file:
        return file.read(MAX_BODY_BYTES + 1)


class Tracer:
    """Traces in a worker, so that a file that hangs or kills its decoder costs only that file."""

    def __init__(self, settings: Settings, outlines: Outlines = "fine") -> None:
        self.settings = settings
        self._outlines = outlines
        self.pool = WorkerPool(1, settings.work_timeout, settings.work_memory)
        self.failed = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.pool.close()

    def trace(self, paths: Iterable[Path]) -> AsyncIterator[tuple[Path, "Extraction"]]:
        from shapecrawl_vision.extraction import extract

        return self.run(extract, paths)

    def run(
        self, job: Callable[[bytes, Outlines], _Result], paths: Iterable[Path]
    ) -> AsyncIterator[tuple[Path, _Result]]:
        return self.each(lambda data: self.pool.run(job, data, self._outlines), paths)

    async def each(
        self, work: Callable[[bytes], Awaitable[_Result]], paths: Iterable[Path]
    ) -> AsyncIterator[tuple[Path, _Result]]:
        """A file that cannot be read is reported, and the rest go on."""
        for path in paths:
            try:
                traced = await work(read_image(path))
            except (OSError, ImageError, WorkerLost) as error:
                self.failed += 1
                terminal.note(f"Cannot read {path}: {cause_of(error)}.")
            else:
                yield path, traced


def _visible(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))
