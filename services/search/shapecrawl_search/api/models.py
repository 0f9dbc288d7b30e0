"""The models that several routes share: an image as the API shows it, and a request to search."""

import re
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BaseModel, Field

from shapecrawl_schemas.base import Sha256
from shapecrawl_schemas.detections import Detection, FoundObject
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Point, Shape
from shapecrawl_search.api.errors import blaming
from shapecrawl_search.api.file_names import file_name
from shapecrawl_search.api.middleware import PREFIX
from shapecrawl_search.api.routing import Asked
from shapecrawl_search.model.catalogue import ListedImage, findings_of
from shapecrawl_search.model.licensing import licensing_of
from shapecrawl_search.model.query import MOST_RESULTS, By, Filters, typed_filters
from shapecrawl_search.retrieval.example import MOST_POINTS
from shapecrawl_store.private_paths import shared_urls

MOST_SHOWN = 50


class Outline(BaseModel):
    """In pixels of the upright full-size image."""

    polygon: list[Point]
    holes: list[list[Point]]
    confidence: float
    method: str = Field(description="What told the object from its background, such as `alpha` or `sam`.")


def outlines_of(shapes: Sequence[Shape]) -> list[Outline]:
    return [Outline.model_validate(one, from_attributes=True) for one in shapes]


class Licensing(BaseModel):
    licence: str | None = Field(description="Null if the page gives none.")
    page: str | None = Field(description="One of the pages that say so.")


def urls_of(listed: ListedImage, owner: bool) -> list[str]:
    seen = listed.appearances
    return seen.urls if owner else shared_urls(seen.urls, seen)


# The name is public: clients that are generated from the OpenAPI document use it.
class Card(BaseModel):
    sha256: str
    width: int
    height: int
    format: str
    name: str = Field(description="Of its file, decoded. A download of the original has it too.")
    text: str
    urls: list[str]
    pages: list[str]
    licences: list[str]
    licensing: list[Licensing]
    licence_conflict: bool = Field(description="Its pages give different licences, or only some give one.")
    file_licence: str | None = Field(description="The licence in the file's own metadata.")
    reserved: list[str] = Field(description="`notrain` or `notdm`, if an owner refuses training or mining.")
    shapes: list[Outline]
    faces: list[Detection]
    face_detector: str | None = Field(description="Null if nobody has looked for faces.")
    objects: list[FoundObject]
    thumbnail: str

    @classmethod
    def of(cls, listed: ListedImage, owner: bool, **more: object) -> Self:
        image, seen = listed.image, listed.appearances
        fields = {
            "sha256": image.id,
            "width": image.width,
            "height": image.height,
            "format": image.format,
            "name": file_name(listed),
            "text": seen.text,
            "urls": urls_of(listed, owner),
            "pages": seen.pages,
            **licensing_of(seen, MOST_SHOWN, image.licence),
            "reserved": seen.reserved,
            "shapes": outlines_of(image.shapes),
            **findings_of(image),
            "thumbnail": f"{PREFIX}/images/{image.id}/thumbnail",
        }
        return cls.model_validate(fields | more)


Size = Annotated[int, Field(ge=0, lt=2**31)]


class Narrowing(Asked):
    text: str = Field(default="", max_length=2000)
    """Words, with AND, OR, NOT and "phrases"."""
    crawl: str | None = Field(default=None, max_length=64)
    host: str | None = Field(default=None, max_length=4096)
    """Of the image, or of a page that shows it."""
    format: str | None = Field(default=None, max_length=40)
    """Such as `png`."""
    min_size: Size | None = None
    """Of the shorter side, in pixels."""
    max_size: Size | None = None
    min_faces: Size | None = None
    """Like `max_faces`, it leaves out images in which nobody has looked for faces."""
    max_faces: Size | None = None

    def filters(self) -> Filters:
        with blaming("host"):
            typed_filters(None, self.host, None, None, None)
        with blaming("format"):
            typed_filters(None, None, self.format, None, None)
        with blaming("min_size"):
            typed_filters(None, None, None, self.min_size, self.max_size)
        with blaming("min_faces"):
            return typed_filters(
                self.crawl,
                self.host,
                self.format,
                self.min_size,
                self.max_size,
                self.min_faces,
                self.max_faces,
            )


class SearchRequest(Narrowing):
    shape: int | None = Field(default=None, ge=0)
    """Which of the example's shapes is meant. By default its main one."""
    by: By = "auto"
    """`auto` is words and meaning for text, meaning and shape for a drawing, and shape for the rest."""
    sketch: bool = False
    """The example image is a drawing."""
    crops: bool = False
    """Compare with the crops of faces, by colour or texture."""
    good: list[Sha256] = Field(default=[], max_length=50)
    """Results to move toward."""
    bad: list[Sha256] = Field(default=[], max_length=50)
    """Results to move away from, and to leave out."""
    offset: int = Field(default=0, ge=0, lt=MOST_RESULTS)
    limit: int = Field(default=24, ge=1, le=200)


class _WithExample(SearchRequest):
    like: Sha256 | None = None
    """A stored image, or the id of an upload."""
    face: int | None = Field(default=None, ge=0)
    """The example is the crop of this face of the stored image."""
    closed: bool | None = None
    """Whether the polygon's ends meet, for a search by `part`."""


class AddressQuestion(_WithExample):
    polygon: str | None = None
    """An outline, as `0,0 10,0 5,8`."""
    strokes: str | None = None
    """A drawing, as `0,0 10,0|5,0 5,20`."""

    def points(self) -> list[Point] | None:
        return _points_in(self.polygon or "", "A polygon") or None

    def lines(self) -> list[list[Point]] | None:
        return [_points_in(line, "A stroke") for line in self.strokes.split("|")] if self.strokes else None


def _points_in(text: str, what: str) -> list[Point]:
    try:
        numbers = [float(cell) for cell in re.findall(r"[^\s,;()\[\]]+", text)]
        return list(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError:
        raise ShapecrawlError(f"{what} is pairs of numbers, as in 0,0 10,0 5,8.") from None


class JsonQuestion(_WithExample):
    polygon: list[Point] | None = Field(default=None, max_length=MOST_POINTS)
    """An outline, as `[[0, 0], [10, 0], [5, 8]]`."""
    strokes: list[list[Point]] | None = Field(default=None, max_length=MOST_POINTS)
    """A drawing, as `[[[0, 0], [10, 0]], [[5, 0], [5, 20]]]`."""

    def points(self) -> list[Point] | None:
        return self.polygon

    def lines(self) -> list[list[Point]] | None:
        return self.strokes
