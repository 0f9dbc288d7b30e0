"""All that is kept of an image. Indexing and queries both come through here, so they agree."""

from typing import NamedTuple

import cv2

from shapecrawl_schemas.crawls import Outlines
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_vision.decoding import decode
from shapecrawl_vision.look.describing import describe
from shapecrawl_vision.thumbnails import thumbnail
from shapecrawl_vision.tracing import trace

# On pictures this small, handing work to threads costs more than it saves.
cv2.setNumThreads(1)


class Extraction(NamedTuple):
    format: str
    width: int
    height: int
    shapes: list[Shape]
    descriptors: dict[str, Descriptor]
    """Of the whole image, by name. Each shape carries its own vector."""
    thumbnail: bytes
    """A JPEG file."""


def extract(data: bytes, outlines: Outlines = "fine") -> Extraction:
    """Raises `ImageError`."""
    picture = decode(data)
    return Extraction(
        *picture.info,
        shapes=trace(picture, outlines),
        descriptors=describe(picture),
        thumbnail=thumbnail(picture),
    )
