"""What can be asked of search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from shapecrawl_runtime.errors import ShapecrawlError
from shapecrawl_runtime.urls import host_of, seed_url
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_vision.probing import FORMATS

By = Literal["shape", "part", "colour", "texture", "copy"]

MOST_RESULTS = 1000
_FORMAT_SPELLINGS = {"jpg": "jpeg", "tif": "tiff", "svg+xml": "svg"}


@dataclass(frozen=True)
class Filters:
    crawl: str | None = None
    host: str | None = None
    """Of the image, or of a page that shows it."""
    format: str | None = None
    min_size: int | None = None
    """Of the shorter side, in pixels."""
    max_size: int | None = None


def typed_filters(
    crawl: str | None, host: str | None, format: str | None, min_size: int | None, max_size: int | None
) -> Filters:
    """Filters from what people type: a host as a URL or in capitals, a format as `.JPG`."""
    if format:
        format = format.strip().lower().removeprefix("image/").removeprefix(".")
        format = _FORMAT_SPELLINGS.get(format, format)
        if format not in FORMATS:
            raise ShapecrawlError(f"No image has the format {format}. Choose from {', '.join(FORMATS)}.")
    if min_size is not None and max_size is not None and min_size > max_size:
        raise ShapecrawlError(f"The least size, {min_size}, is above the greatest, {max_size}.")
    if max(min_size or 0, max_size or 0) >= 2**31:
        raise ShapecrawlError("A size is a number of pixels, below 2,147,483,648.")
    return Filters(
        crawl or None, host_of(seed_url(host)) if host else None, format or None, min_size, max_size
    )


@dataclass(frozen=True)
class Example:
    """An image, a sketch or a polygon, as search compares it."""

    shapes: Sequence[Shape] = ()
    descriptors: Mapping[str, Descriptor] = field(default_factory=dict)
    sketch: bool = False
    """Only the outline is meant, and not what lies inside it."""
    closed: bool | None = None
    """Whether a sketch's ends meet; unknown for an image."""


@dataclass(frozen=True)
class Query:
    text: str = ""
    example: Example | None = None
    by: By = "shape"
    matcher: str = "default"
    neighbours: bool = True
    fold_copies: bool = True
    filters: Filters = Filters()
    top: int = 10
