"""Images, as found, as traced and as they stand in the store."""

from collections.abc import Sequence

from pydantic import Field

from shapecrawl_schemas.base import Binary, Event, Model, Sha256, Timestamp
from shapecrawl_schemas.base import Descriptor as Descriptor
from shapecrawl_schemas.crawls import OutlineLevel, Outlines
from shapecrawl_schemas.detections import MOST_DETECTORS, DetectorName, Findings
from shapecrawl_schemas.urls import Fetch, UrlEvent

Point = tuple[float, float]


class Shape(Model):
    """An outline, in pixels of the upright full-size image."""

    polygon: list[Point] = Field(min_length=3)
    holes: list[list[Point]] = Field(default_factory=list)
    confidence: float = Field(ge=0, le=1)
    method: str = ""
    """What told the object from its background."""
    vector: Descriptor | None = None


PHOTOGRAPHIC_METHODS = ("saliency", "grabcut", "learned", "sam")


def may_be_photograph(shapes: Sequence[Shape]) -> bool:
    """A drawing has exact outlines. A photograph has guessed ones, or none."""
    return not shapes or shapes[0].method in PHOTOGRAPHIC_METHODS


class ImageEvent(UrlEvent):
    sha256: Sha256
    format: str
    width: int = Field(ge=1, lt=2**31)
    height: int = Field(ge=1, lt=2**31)
    fetch: Fetch
    page: str | None = None
    """The page where the image was first seen."""
    text: str = ""
    path: str = ""
    """Of an added file, from the added folder down, as in `Pictures/birds/owl.jpg`."""
    detectors: list[DetectorName] | None = Field(default=None, max_length=MOST_DETECTORS + 1)
    """Those asked for, where `faces` is any face detector. If absent, the crawl's."""

    def identity(self) -> tuple[object, ...]:
        return *super().identity(), self.sha256


class FoundImage(ImageEvent):
    """A fetched or added image that passed the filters. The record's value is the file."""

    outlines: Outlines | None = None
    """For an added image, which has no crawl to say, as is the next."""
    best_outlines: bool = False
    page_reserved: list[str] | None = None
    """`notrain` or `notdm`, if `page` refuses that use. The image's own are in `fetch.directives`."""


class ExtractedShapes(Findings, ImageEvent):
    """An image's outlines, the main one first."""

    shapes: list[Shape] = Field(default_factory=list)
    descriptors: dict[str, Descriptor] = Field(default_factory=dict)
    thumbnail: Binary = b""
    blurred: bool = False
    """Faces are blurred in the thumbnail."""
    outline_level: OutlineLevel = "fine"
    """What was asked for. Where models are on, a photograph's outlines are replaced later."""
    licence: str | None = None
    """The URL of the licence that the file's metadata gives."""
    preview: Binary = b""
    """A JPEG that is large enough for the models. Only where they are on and files are not kept."""


class IndexedImage(Findings, Event):
    """An image as it now stands. A record with no value says that the image has left."""

    sha256: Sha256
    format: str
    width: int
    height: int
    urls: list[str]
    """At most 50. An added file has its path from the added folder down."""
    pages: list[str]
    """At most 50 of the pages that show the image."""
    crawls: list[str]
    text: str
    shapes: list[Shape]
    changed_at: Timestamp
    licences: list[str] = Field(default_factory=list)
    """The URLs of the licences that its pages and its file give."""
    reserved: list[str] = Field(default_factory=list)
    """`notrain` if an owner refuses training on it, and `notdm` if one reserves text and data mining."""
    relevance: float | None = Field(default=None, ge=0, le=1)
    """The best on any of these pages; absent if none of its crawls has a subject."""

    def identity(self) -> tuple[object, ...]:
        return self.sha256, self.changed_at
