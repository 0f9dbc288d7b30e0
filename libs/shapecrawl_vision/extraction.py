"""All that is kept of an image. Indexing and queries both come through here, so they agree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from shapecrawl_schemas.crawls import Outlines
from shapecrawl_schemas.detections import ANY_FACE_DETECTOR, Face, FoundObject
from shapecrawl_schemas.images import Descriptor, Shape, may_be_photograph
from shapecrawl_vision.descriptors import DESCRIPTORS, PHOTOGRAPH_DESCRIPTORS
from shapecrawl_vision.descriptors.describing import each_descriptor
from shapecrawl_vision.detection import examine
from shapecrawl_vision.detectors.registry import detectors_for
from shapecrawl_vision.files.decoding import decode
from shapecrawl_vision.files.thumbnails import PREVIEW_SIDE, thumbnail
from shapecrawl_vision.metadata.licence import licence_in
from shapecrawl_vision.segmentation.outlines import find_outlines, shape_of
from shapecrawl_web.steps import Steps, finish


class Extraction(NamedTuple):
    format: str
    width: int
    height: int
    shapes: list[Shape]
    descriptors: dict[str, Descriptor]
    """Of the whole image, by name. Each shape carries its own vector."""
    thumbnail: bytes
    """A JPEG file."""
    blurred: bool = False
    faces: Sequence[Face] = ()
    face_detector: str | None = None
    objects: Sequence[FoundObject] = ()
    preview: bytes = b""
    """A larger JPEG file, if one was asked for."""
    licence: str | None = None


def extract(
    data: bytes,
    outlines: Outlines = "fine",
    detectors: Sequence[str] = (),
    *,
    blurring: bool = False,
    preview: bool = False,
) -> Extraction:
    """`blurring` the thumbnail looks for faces, whatever the detectors. Raises `ImageError`."""
    return finish(extract_in_steps(data, outlines, detectors, blurring=blurring, preview=preview))


def extract_in_steps(
    data: bytes, outlines: Outlines, detectors: Sequence[str], *, blurring: bool, preview: bool
) -> Steps[Extraction]:
    """The first step does all whose time and memory go by the file's size."""
    picture = decode(data)
    findings, maybe_faces = examine(data, detectors_for([*detectors, *[ANY_FACE_DETECTOR] * blurring]))
    hidden = maybe_faces if blurring else []
    larger = thumbnail(decode(data, 2 * PREVIEW_SIDE), hidden, PREVIEW_SIDE) if preview else b""
    licence = licence_in(data, picture)
    picture = replace(picture, metadata=())  # It may be megabytes.
    yield
    found = find_outlines(picture, refine=outlines == "fine")
    yield
    shapes = [shape_of(outline, picture) for outline in found]
    yield
    descriptors = {}
    names = PHOTOGRAPH_DESCRIPTORS if may_be_photograph(shapes) else DESCRIPTORS
    for name, descriptor in each_descriptor(picture, names):
        descriptors[name] = descriptor
        yield
    small = thumbnail(picture, hidden)
    yield
    return Extraction(
        *picture.info,
        shapes=shapes,
        descriptors=descriptors,
        thumbnail=small,
        blurred=bool(hidden),
        preview=larger,
        licence=licence,
        **dict(findings),
    )
