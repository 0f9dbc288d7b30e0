"""Making faces unrecognisable."""

from collections.abc import Iterable, Sequence

from PIL import Image

from shapecrawl_schemas.detections import Box
from shapecrawl_vision.boxes import scaled, widened

_MARGIN = 0.25
# A Gaussian blur can be partly undone. So few mean colours hold nothing to recover.
_CELLS = 3


def blur(image: Image.Image, faces: Iterable[Box], size: Sequence[int]) -> None:
    """In place. The boxes are in pixels of a picture of this `size`."""
    for face in faces:
        if box := scaled(widened(face, _MARGIN), size, image.size):
            left, top, width, height = box
            cells = image.resize(
                (_CELLS, _CELLS), Image.Resampling.BOX, (left, top, left + width, top + height)
            )
            image.paste(cells.resize((width, height), Image.Resampling.BICUBIC), (left, top))
