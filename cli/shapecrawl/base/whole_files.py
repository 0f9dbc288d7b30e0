"""Where an export goes. Nothing appears or is replaced there until the export is whole."""

import contextlib
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from shapecrawl_schemas.errors import ShapecrawlError


@contextlib.contextmanager
def whole_file(path: Path | None) -> Iterator[BinaryIO]:
    if path is None:
        yield sys.stdout.buffer
        return
    with _writing(path):
        # /dev/stdout may lead to a file that the shell holds open.
        if (
            (path.exists() and not path.is_file())
            or path.absolute().is_relative_to("/dev/fd")
            or path == Path("/dev/stdout")
        ):
            with path.open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(_partial_name())
        try:
            with partial.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()


@contextlib.contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    with _writing(path):
        existed = path.exists()
        if existed and not path.is_dir():
            raise ShapecrawlError(f"{path} is a file, and this export is a folder.")
        held = next(path.iterdir(), None) if existed else None
        if held:
            raise ShapecrawlError(f"{path} is not empty: it holds {held.name}. Name a new or empty folder.")
        # One that exists may be a mount point or the current folder, so it is filled and not replaced.
        partial = (path if existed else path.parent) / _partial_name()
        try:
            partial.mkdir()
            yield partial
            if existed:
                for entry in list(partial.iterdir()):
                    entry.rename(path / entry.name)
            else:
                partial.rename(path)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _partial_name() -> str:
    return f".shapecrawl-{os.getpid()}-{threading.get_native_id()}.part"


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ShapecrawlError(f"Cannot write {path}: {error.strerror}.") from error
