"""The models that several routes share: an image as the API shows it, and a request to search."""

import re
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field

from shapecrawl_schemas.detections import Detection, FoundObject
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Point, Shape
from shapecrawl_search.api.errors import blaming
from shapecrawl_search.api.middleware import PREFIX
from shapecrawl_search.api.routing import Asked
from shapecrawl_search.model.catalogue import ListedImage, findings_of
from shapecrawl_search.model.file_names import file_name
from shapecrawl_search.model.licensing import licensing_of
from shapecrawl_search.model.query import MOST_RESULTS
from shapecrawl_search.model.question import Question, Ranking, WithExample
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


class _Page(Asked):
    offset: int = Field(default=0, ge=0, lt=MOST_RESULTS)
    limit: int = Field(default=24, ge=1, le=200)


class SearchRequest(_Page, Ranking):
    pass


class InAddress(WithExample):
    polygon: str | None = None
    """An outline, as `0,0 10,0 5,8`."""
    strokes: str | None = None
    """A drawing, as `0,0 10,0|5,0 5,20`."""

    def question(self) -> Question:
        with blaming("strokes"):
            lines = (
                [_points_in(line, "A stroke") for line in self.strokes.split("|")] if self.strokes else None
            )
        with blaming("polygon"):
            points = _points_in(self.polygon or "", "A polygon") or None
        return question_in(self, polygon=points, strokes=lines)


class AddressQuestion(_Page, InAddress):
    pass


class JsonQuestion(_Page, Question):
    pass


def question_in(request: Ranking, **more: object) -> Question:
    """The search alone, without what else the request holds."""
    fields = {name: value for name, value in request if name in Question.model_fields}
    return Question.checked(**fields | more)


def _points_in(text: str, what: str) -> list[Point]:
    try:
        numbers = [float(cell) for cell in re.findall(r"[^\s,;()\[\]]+", text)]
        return list(zip(numbers[::2], numbers[1::2], strict=True))
    except ValueError:
        raise ShapecrawlError(f"{what} is pairs of numbers, as in 0,0 10,0 5,8.") from None
