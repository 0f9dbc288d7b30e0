"""A folder of WARC files, which any number of writers may share.

- When `append` returns, its records are on the disk.
- A file ends in `.open` while it grows, and its writer holds the `.lock` beside it.
- An open file whose lock is free was left by a crash. It is cut back to its last whole record, and closed.
"""

import contextlib
import os
import secrets
import threading
import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from shapecrawl_warc.records import warcinfo

_READ_BYTES = 16 * 1024
_GZIP = 16 + zlib.MAX_WBITS


@dataclass
class _OpenFile:
    path: Path
    lock: BaseFileLock
    opened_at: float
    size: int = 0
    """Up to the end of the last whole record."""


class Archive:
    """Its methods block, raise `OSError`, and may be called from any thread."""

    def __init__(self, folder: Path, most_bytes: int, most_seconds: float, contact: str = "") -> None:
        self.folder = folder
        self._most_bytes = most_bytes
        self._most_seconds = most_seconds
        self._contact = contact
        self._file: _OpenFile | None = None
        self._turn = threading.Lock()

    def recover(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in self.folder.glob("shapecrawl-*.warc.gz.open"):
            # Its writer is alive, or has just closed it.
            with contextlib.suppress(Timeout, FileNotFoundError), _lock_of(path).acquire(blocking=False):
                try:
                    _seal(path, _whole_records(path))
                finally:
                    path.with_suffix(".lock").unlink(missing_ok=True)

    def append(self, captures: Iterable[bytes], now: float) -> None:
        with self._turn:
            for capture in captures:
                if self._file and self._file.size + len(capture) > self._most_bytes:
                    self._close()
                self._file = file = self._file or self._start(now)
                _extend(file, capture if file.size else warcinfo(file.path.stem, self._contact) + capture)
            if self._file:
                _sync(self._file.path)

    def close_if_old(self, now: float) -> None:
        with self._turn:
            if self._file and now - self._file.opened_at >= self._most_seconds:
                self._close()

    def close(self) -> None:
        with self._turn:
            self._close()

    def _start(self, now: float) -> _OpenFile:
        stamp = time.strftime("%Y%m%d%H%M%S", time.gmtime(now))
        path = self.folder / f"shapecrawl-{stamp}-{secrets.token_hex(6)}.warc.gz.open"
        lock = _lock_of(path)
        lock.acquire()
        path.touch()
        _sync(self.folder)
        return _OpenFile(path, lock, now)

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            try:
                _seal(file.path, file.size)
            finally:
                file.lock.release()
                file.path.with_suffix(".lock").unlink(missing_ok=True)


def _lock_of(path: Path) -> BaseFileLock:
    return FileLock(path.with_suffix(".lock"), thread_local=False)


def _extend(file: _OpenFile, data: bytes) -> None:
    try:
        with file.path.open("ab") as stream:
            stream.write(data)
    except OSError:
        os.truncate(file.path, file.size)  # A full disk leaves part of a record.
        raise
    file.size += len(data)


def _seal(path: Path, size: int) -> None:
    if size:
        os.truncate(path, size)
        _sync(path)
        path.rename(path.with_suffix(""))
    else:
        path.unlink()


def _sync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _whole_records(path: Path) -> int:
    """How many bytes at the file's start are whole gzip members."""
    whole, member = 0, zlib.decompressobj(_GZIP)
    with path.open("rb") as file, contextlib.suppress(zlib.error):
        while data := file.read(_READ_BYTES):
            member.decompress(data)
            if member.eof:
                whole = file.seek(-len(member.unused_data), os.SEEK_CUR)
                member = zlib.decompressobj(_GZIP)
    return whole
