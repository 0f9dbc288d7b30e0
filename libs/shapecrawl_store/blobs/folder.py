"""Files in a folder, in subfolders named by the first two characters of their hash."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

T = TypeVar("T")

_FILE_NAME = re.compile(r"[0-9A-Za-z]{1,64}")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_UNFINISHED = ".part"


class Runner(Protocol):
    """Runs blocking actions one at a time, off the event loop."""

    def __call__(self, action: Callable[[], T]) -> Awaitable[T]: ...


class FolderBlobs:
    def __init__(self, folder: Path, run: Runner) -> None:
        self._folder = folder
        self._run = run

    async def put(self, files: Mapping[str, bytes]) -> None:
        def write() -> None:
            for sha256, data in files.items():
                path = self._path(sha256)
                # A power cut can leave a file short.
                if not path.exists() or path.stat().st_size != len(data):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    unfinished = path.with_suffix(_UNFINISHED)
                    unfinished.write_bytes(data)
                    unfinished.replace(path)

        await self._run(write)

    async def get(self, sha256: str) -> bytes | None:
        def read() -> bytes | None:
            try:
                return self._path(sha256).read_bytes()
            except FileNotFoundError:
                return None

        return await self._run(read) if _FILE_NAME.fullmatch(sha256) else None

    async def exists(self, hashes: Collection[str]) -> set[str]:
        names = list(filter(_FILE_NAME.fullmatch, hashes))
        return await self._run(lambda: {sha256 for sha256 in names if self._path(sha256).exists()})

    async def delete(self, sha256: str) -> None:
        def remove() -> None:
            path = self._path(sha256)
            path.unlink(missing_ok=True)
            path.with_suffix(_UNFINISHED).unlink(missing_ok=True)

        await self._run(remove)

    async def scan(self, after: str = "") -> AsyncIterator[list[str]]:
        for subfolder in await self._run(lambda: sorted(self._folder.glob("??/"))):
            hashes = await self._run(partial(_hashes_in, subfolder, after))
            if hashes:
                yield hashes

    def _path(self, sha256: str) -> Path:
        if not _FILE_NAME.fullmatch(sha256):
            raise ValueError(f"{sha256!r} is not a hash")
        return self._folder.joinpath(sha256[:2], sha256)


def _hashes_in(subfolder: Path, after: str) -> list[str]:
    # A file manager may have left files of its own, such as .DS_Store.
    names = {path.name.removesuffix(_UNFINISHED) for path in subfolder.iterdir()}
    return sorted(name for name in names if _SHA256.fullmatch(name) and name > after)
