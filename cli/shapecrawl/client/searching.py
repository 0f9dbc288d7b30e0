"""A search's arguments as the API takes them, and its results page by page."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypedDict

from PIL import Image as Pillow
from PIL import ImageOps

from shapecrawl.client.api import Api, warn
from shapecrawl.client.results import Image, Result, Results, load_thumbnails
from shapecrawl.inputs.polygons import read_polygon
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.topics import MAX_BODY_BYTES

Location = str | os.PathLike[str]
Picture = Location | bytes | Pillow.Image | Image
Points = Sequence[Sequence[float]]
By = Literal["auto", "words", "meaning", "shape", "part", "colour", "texture", "copy"]

MOST_RESULTS = 1000
_DEFAULT_TOP = 10
_PAGE = 200


class Filters(TypedDict, total=False):
    crawl: str
    host: str
    image_format: str
    min_size: int
    max_size: int
    min_faces: int
    max_faces: int
    licence: str
    min_confidence: float
    since: str | date
    until: str | date


class SearchOptions(Filters, total=False):
    good: Iterable[Image | str]
    bad: Iterable[Image | str]
    fold: bool
    neighbours: bool


def api_fields(options: Any) -> dict[str, Any]:
    """The server refuses a name that it does not know."""
    fields = {name: value for name, value in options.items() if value is not None}
    if "image_format" in fields:
        fields["format"] = fields.pop("image_format")
    for name in fields.keys() & {"good", "bad"}:
        fields[name] = hashes_of(fields[name])
    for name in fields.keys() & {"since", "until"}:
        if isinstance(fields[name], date):
            fields[name] = fields[name].isoformat()
    return fields


def hashes_of(images: Iterable[Image | str] | Image | str) -> list[str]:
    several = [images] if isinstance(images, Image | str) else images
    return list(dict.fromkeys(one.sha256 if isinstance(one, Image) else one for one in several))


def example_fields(
    api: Api,
    image: Picture | None,
    sketch: Picture | Sequence[Points] | None,
    polygon: Points | Location | None,
) -> dict[str, Any]:
    if sum(one is not None for one in (image, sketch, polygon)) > 1:
        raise ShapecrawlError("Give only one of image, sketch and polygon.")
    if isinstance(polygon, str | os.PathLike):
        return {"polygon": read_polygon(os.fspath(polygon))}
    if polygon is not None:
        return {"polygon": polygon}
    if image is not None:
        return {"like": _uploaded(api, image)}
    if isinstance(sketch, str | os.PathLike | bytes | Pillow.Image | Image):
        return {"like": _uploaded(api, sketch), "sketch": True}
    return {} if sketch is None else {"strokes": sketch}


def search(api: Api, question: dict[str, Any], top: int | None) -> Results:
    if top is None:
        top = MOST_RESULTS if "min_score" in question else _DEFAULT_TOP
    if not 1 <= top <= MOST_RESULTS:
        raise ShapecrawlError(f"top: Give a number from 1 to {MOST_RESULTS:,}.")
    found: list[Result] = []
    offset = 0
    while offset is not None and offset < top:
        page = api.json(
            "POST", "search", body=question | {"offset": offset, "limit": min(top - offset, _PAGE)}
        )
        found += [Result._of(one, api) for one in page["results"]]
        offset = page["next_offset"]
    notices = list(page["notices"])
    if len(found) == MOST_RESULTS:
        notices.append(f"A search gives at most {MOST_RESULTS:,} results. There may be more.")
    warn(notices)
    if page["why_empty"]:
        notices.append(page["why_empty"]["message"])
    # Now, so that they can still be shown once the index is closed.
    load_thumbnails(found)
    return Results(found, notices)


def images(api: Api, crawl: str | None) -> Iterator[Image]:
    # A crawl's images are listed by URL, so one that has two comes twice.
    seen: set[str] = set()
    after = None
    while True:
        page = api.json("GET", "images", params={"crawl": crawl, "after": after, "limit": _PAGE})
        for document in page["results"]:
            if document["sha256"] not in seen:
                yield Image._of(document, api)
            if crawl:
                seen.add(document["sha256"])
        after = page["next"]
        if after is None:
            return


def _uploaded(api: Api, picture: Picture) -> str:
    if isinstance(picture, Image):
        return picture.sha256
    return str(api.json("POST", "search/examples", content=_file_of(picture))["id"])


def _file_of(picture: object) -> bytes:
    if isinstance(picture, Pillow.Image):
        data = _encoded(picture)
    elif isinstance(picture, bytes):
        data = picture
    elif isinstance(picture, str | os.PathLike):
        try:
            with Path(picture).expanduser().open("rb") as file:
                data = file.read(MAX_BODY_BYTES + 1)
        except OSError as error:
            raise ShapecrawlError(f"Cannot read {picture}: {error.strerror}.") from error
    else:
        raise ShapecrawlError(
            f"An image is a path, bytes, a PIL image or a result, not a {type(picture).__name__}."
        )
    if len(data) > MAX_BODY_BYTES:
        raise ShapecrawlError(f"The image is too large: its file may have {MAX_BODY_BYTES:,} bytes.")
    return data


def _encoded(picture: Pillow.Image) -> bytes:
    """Upright, and small enough that even a photograph fits the limit without loss."""
    file = io.BytesIO()
    try:
        upright = ImageOps.exif_transpose(picture)
        if upright.mode != "I;16":
            upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
            upright.thumbnail((1800, 1800))
        upright.save(file, "PNG", compress_level=1, icc_profile=None)
    except (OSError, ValueError) as error:
        raise ShapecrawlError(f"The image cannot be read: {error}.") from error
    return file.getvalue()
