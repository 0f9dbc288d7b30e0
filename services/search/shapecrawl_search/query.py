"""What can be asked of search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from shapecrawl_schemas.images import Descriptor, Shape

By = Literal["shape", "part", "colour", "texture", "copy"]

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
