"""An exported image's faces, cut out or blurred. It runs in a worker."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from PIL import Image

from shapecrawl_schemas.detections import ANY_FACE_DETECTOR, Box
from shapecrawl_vision.base.boxes import crop_box
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.detection import examine
from shapecrawl_vision.detectors.registry import detectors_for
from shapecrawl_vision.files.thumbnails import blur

_MOST_ROUNDS = 8


def crops(image: Image.Image, faces: Sequence[Box], size: tuple[int, int]) -> Iterator[Image.Image]:
    for face in faces:
        left, top, width, height = crop_box(face, size, image.size)
        yield image.crop((left, top, left + width, top + height))


def without_faces(
    image: Image.Image,
    faces: Sequence[Box],
    size: tuple[int, int],
    found_by: str | None,
    encode: Callable[[Image.Image], bytes],
) -> bytes:
    """A file in which no face is found, by the best detector here or by the one that found these."""
    detectors = detectors_for([ANY_FACE_DETECTOR])
    with contextlib.suppress(ImageError):  # It need not be installed here.
        detectors |= detectors_for([found_by] if found_by else [])
    blur(image, faces, size)
    for _ in range(_MOST_ROUNDS):
        data = encode(image)
        left = [
            box
            for name, one in detectors.items()
            for box in examine(data, {name: one}, described=0).maybe_faces
        ]
        if not left:
            return data
        blur(image, left, image.size)
    raise ImageError("detector_failed", "a face is still found in it after blurring")
