"""The one place through which the bytes of every exported image pass. It runs in a worker.

`image_files` returns the pixels together with their size and outlines, and draws the overlay from its own
result. So a blur holds for every format, and for the overlay too. No file keeps its metadata
unless the treatment says so.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PIL import ExifTags, Image

from shapecrawl_schemas.detections import Box
from shapecrawl_schemas.images import Point, Shape
from shapecrawl_search.exports.request import FaceTreatment, ImagesAs
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.colour import profile_of
from shapecrawl_vision.files.header import open_image, probe
from shapecrawl_vision.files.mending import mended
from shapecrawl_vision.metadata import without_metadata

_JPEG_QUALITY = 95
_JPEG_LONGEST_SIDE = 65_500
_PNG_DEPTH_AT = 24
_NEARLY_WHITE = 235
_BEHIND_WHITE = "#404040"


@dataclass(frozen=True)
class Treatment:
    form: ImagesAs
    overlay: bool = False
    faces: FaceTreatment | None = None
    keeps_metadata: bool = False
    resize: int | None = None
    """The most pixels of the longer side."""


@dataclass(frozen=True)
class Traced:
    """What is known of an image, in pixels of this size."""

    size: tuple[int, int]
    shapes: Sequence[Shape] = ()
    faces: Sequence[Box] = ()
    face_detector: str | None = None


@dataclass(frozen=True)
class ImageFile:
    data: bytes
    extension: str
    """From the content, and without a dot."""
    width: int
    height: int
    shapes: list[Shape]
    """In pixels of this file, upright."""
    overlay: str | None
    """An SVG of the outlines over the picture."""


def image_files(data: bytes, traced: Traced, treatment: Treatment) -> list[ImageFile]:
    """One, or a crop of each face. `data` is the original or the thumbnail. Raises `ImageError`."""
    # Only workers should load OpenCV.
    from shapecrawl_search.exports import faces as face_files
    from shapecrawl_vision.files.decoding import decode, full_size
    from shapecrawl_vision.outline_files import overlay

    found, *sides = probe(data)
    wanted = "jpeg" if found == "jpeg" else "png"
    if treatment.form in ("jpeg", "png"):
        wanted = treatment.form
    if treatment.faces == "crop":
        crops = face_files.crops(_opaque(full_size(data)), traced.faces, traced.size)
        crops = (_within(crop, treatment.resize) for crop in crops)
        return [ImageFile(_encoded(crop, wanted), _extension(wanted), *crop.size, [], None) for crop in crops]
    if treatment.faces == "blur":
        # Encoded anew even without a face, as one may be in a later frame or in the metadata's preview.
        image, encode = _within(_opaque(full_size(data)), treatment.resize), partial(_encoded, format=wanted)
        data = face_files.without_faces(image, traced.faces, traced.size, traced.face_detector, encode)
    elif treatment.resize and max(sides) > treatment.resize:
        image = (
            full_size(data) if treatment.form == "original" and wanted == "png" else _opaque(full_size(data))
        )
        data = _encoded(_within(image, treatment.resize), wanted)
    elif treatment.form not in ("original", "thumbnail") and (found != wanted or not _is_plain(data)):
        data = _encoded(_opaque(full_size(data)), wanted)
    elif not treatment.keeps_metadata:
        try:
            data = without_metadata(data)
        except ImageError:  # Its pixels alone hold none.
            data = _encoded(full_size(data), wanted)
    format, width, height = probe(data)
    shapes = [_scaled(shape, width / traced.size[0], height / traced.size[1]) for shape in traced.shapes]
    drawing = overlay(decode(data), shapes) if treatment.overlay else None
    return [ImageFile(data, _extension(format), width, height, shapes, drawing)]


def _within(image: Image.Image, side: int | None) -> Image.Image:
    """A smaller one stays as it is."""
    if side is None or max(image.size) <= side:
        return image
    width, height = (max(1, round(length * side / max(image.size))) for length in image.size)
    return image.resize((width, height), Image.Resampling.LANCZOS)


def _extension(format: str) -> str:
    return "jpg" if format == "jpeg" else format


def _is_plain(data: bytes) -> bool:
    """Whether every reader gets the same pixels from this JPEG or PNG, whichever of its features it knows."""
    with open_image(data) as (info, image, _):
        if image.mode != "RGB" or image.has_transparency_data or getattr(image, "is_animated", False):
            return False
        if profile_of(image) or mended(data, info.format) is not data:
            return False
        if info.format == "png" and data[_PNG_DEPTH_AT] != 8:
            return False
        try:
            return bool(image.getexif().get(ExifTags.Base.Orientation, 1) == 1)
        except Exception:  # Damaged metadata, which other readers would trip over too.
            return False


def _opaque(image: Image.Image) -> Image.Image:
    """Training code drops the alpha channel, and would see a black figure on black."""
    if image.mode == "RGB":
        return image
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    if not any(flat.convert("L").histogram()[:_NEARLY_WHITE]):
        flat.paste(_BEHIND_WHITE, (0, 0, *flat.size))
        flat.paste(image, mask=image)
    return flat


def _encoded(image: Image.Image, format: str) -> bytes:
    file = io.BytesIO()
    if format == "png":
        image.save(file, "PNG")
    elif max(image.size) > _JPEG_LONGEST_SIDE:
        raise ImageError("too_large", f"a JPEG's side is at most {_JPEG_LONGEST_SIDE:,} pixels")
    else:
        image.save(file, "JPEG", quality=_JPEG_QUALITY, subsampling="4:4:4")
    return file.getvalue()


def _scaled(shape: Shape, across: float, down: float) -> Shape:
    def ring(points: list[Point]) -> list[Point]:
        return [(round(x * across, 2), round(y * down, 2)) for x, y in points]

    return shape.model_copy(update={"polygon": ring(shape.polygon), "holes": [*map(ring, shape.holes)]})
