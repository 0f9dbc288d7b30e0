"""What a format is."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from shapecrawl_search.exports.request import ImagesAs
from shapecrawl_search.exports.source import Export

CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True)
class SingleFile:
    media_type: str
    extension: str
    """With its dot."""
    stream: Callable[[Export], AsyncIterator[bytes]]
    binary: bool = False


@dataclass(frozen=True)
class Format:
    """It is a single file, or fills an empty folder, or can do either."""

    name: str
    file: SingleFile | None = None
    fill: Callable[[Export, Path], Awaitable[None]] | None = None
    images_as: tuple[ImagesAs, ...] = ()
    """The forms of image files that it can hold, the default first. Empty if it holds none."""
    sharded: bool = False
    extra: tuple[str, str] | None = None
    """The package's extra that it needs, and the module which that brings."""
