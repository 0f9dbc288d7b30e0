"""Memory-mapped files, which change in one way only: a part is overwritten with zeros."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def mapped(path: Path) -> NDArray[Any]:
    return np.asarray(np.load(path, mmap_mode="r"))


def zero_rows(path: Path, array: NDArray[Any], rows: NDArray[np.int64]) -> None:
    """Of the array that is mapped from this file."""
    width = array.strides[0]
    zero_spans(path, ((len(array) - rows) * width).tolist(), width)


def zero_spans(path: Path, starts_before_end: Iterable[int], width: int) -> None:
    """The file keeps its modification time, or the manifest would take it for damaged."""
    before = path.stat()
    with path.open("r+b") as file:
        for start in starts_before_end:
            file.seek(-start, os.SEEK_END)
            file.write(bytes(width))
        file.flush()
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        os.fsync(file.fileno())
