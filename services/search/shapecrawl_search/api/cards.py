"""An image as the API shows it."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field

from shapecrawl_schemas.detections import Detection, FoundObject
from shapecrawl_schemas.images import Point, Shape
from shapecrawl_search.api.guard import PREFIX
from shapecrawl_search.catalogue import ListedImage
from shapecrawl_search.findings import findings_of
from shapecrawl_search.licensing import licensing_of
from shapecrawl_store.private_paths import shared_urls

MOST_SHOWN = 50


class Outline(BaseModel):
    """In pixels of the upright full-size image."""

    polygon: list[Point]
    holes: list[list[Point]]
    confidence: float


def outlines_of(shapes: Sequence[Shape]) -> list[Outline]:
    return [Outline(polygon=one.polygon, holes=one.holes, confidence=one.confidence) for one in shapes]


class Licensing(BaseModel):
    licence: str | None = Field(description="Null if the page gives none.")
    page: str | None = Field(description="One of the pages that say so.")


def urls_of(listed: ListedImage, owner: bool) -> list[str]:
    seen = listed.appearances
    return seen.urls if owner else shared_urls(seen.urls, seen)


class Card(BaseModel):
    sha256: str
    width: int
    height: int
    format: str
    text: str
    urls: list[str]
    pages: list[str]
    licences: list[str]
    licensing: list[Licensing]
    licence_conflict: bool = Field(description="Its pages give different licences, or only some give one.")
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
            "text": seen.text,
            "urls": urls_of(listed, owner),
            "pages": seen.pages,
            **licensing_of(seen, MOST_SHOWN),
            "shapes": outlines_of(image.shapes),
            **findings_of(image),
            "thumbnail": f"{PREFIX}/images/{image.id}/thumbnail",
        }
        return cls.model_validate(fields | more)
