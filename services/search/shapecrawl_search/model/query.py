"""What can be asked of search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_vision.files.header import FORMATS, format_name
from shapecrawl_web.urls import host_of, seed_url

By = Literal["shape", "part", "colour", "texture", "copy"]
Addressed = Mapping[str, Sequence[str]]
"""For each address in a query's text, the hashes of its images."""

MOST_RESULTS = 1000


@dataclass(frozen=True)
class Filters:
    crawl: str | None = None
    host: str | None = None
    """Of the image, or of a page that shows it."""
    format: str | None = None
    min_size: int | None = None
    """Of the shorter side, in pixels."""
    max_size: int | None = None
    min_faces: int | None = None
    max_faces: int | None = None

    @property
    def counts_faces(self) -> bool:
        """Then an image in which nobody has looked for faces does not pass."""
        return self.min_faces is not None or self.max_faces is not None

    def allows_faces(self, count: int) -> bool:
        return count >= (self.min_faces or 0) and (self.max_faces is None or count <= self.max_faces)


def typed_filters(
    crawl: str | None,
    host: str | None,
    format: str | None,
    min_size: int | None,
    max_size: int | None,
    min_faces: int | None = None,
    max_faces: int | None = None,
) -> Filters:
    """Filters from what people type: a host as a URL or in capitals, a format as `.JPG`."""
    if format:
        format = format_name(format)
        if format not in FORMATS:
            raise ShapecrawlError(f"No image has the format {format}. Choose from {', '.join(FORMATS)}.")
    if min_size is not None and max_size is not None and min_size > max_size:
        raise ShapecrawlError(f"The least size, {min_size}, is above the greatest, {max_size}.")
    if max(min_size or 0, max_size or 0) >= 2**31:
        raise ShapecrawlError("A size is a number of pixels, below 2,147,483,648.")
    if min_faces is not None and max_faces is not None and min_faces > max_faces:
        raise ShapecrawlError(f"The least number of faces, {min_faces}, is above the greatest, {max_faces}.")
    return Filters(
        crawl or None,
        host_of(seed_url(host)) if host else None,
        format or None,
        min_size,
        max_size,
        min_faces,
        max_faces,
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
    crops: bool = False
    """Compare with the crops of faces, and not with whole images."""

    @property
    def space(self) -> str:
        """The kind of vector that is compared."""
        if self.by == "part":
            return "shape"
        return crop_space(self.by) if self.crops else self.by


def crop_space(descriptor: str) -> str:
    return f"crop-{descriptor}"
