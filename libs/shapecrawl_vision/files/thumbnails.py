"""A small JPEG of a picture for lists of results, and the blurring that makes faces unrecognisable."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from PIL import Image

from shapecrawl_schemas.detections import Box
from shapecrawl_vision.base.boxes import scaled, widened
from shapecrawl_vision.base.patches import shrunk
from shapecrawl_vision.files.decoding import Picture

_MARGIN = 0.25
# A Gaussian blur can be partly undone. So few mean colours hold nothing to recover.
_CELLS = 3


def blur(image: Image.Image, faces: Iterable[Box], size: Sequence[int]) -> None:
    """In place. The boxes are in pixels of a picture of this `size`."""
    for face in faces:
        box = scaled(widened(face, _MARGIN), size, image.size)
        if box:
            left, top, width, height = box
            cells = image.resize(
                (_CELLS, _CELLS), Image.Resampling.BOX, (left, top, left + width, top + height)
            )
            image.paste(cells.resize((width, height), Image.Resampling.BICUBIC), (left, top))


THUMBNAIL_SIDE = 160
PREVIEW_SIDE = 384
_QUALITY = 80
_NEARLY_WHITE = 235
_DARKENING = 0.75


def thumbnail(picture: Picture, blurred: Sequence[Box] = (), side: int = THUMBNAIL_SIDE) -> bytes:
    """Never larger than the image. Transparency shows as white, or as dark grey behind a white drawing."""
    rgb, (_, width, height) = picture.rgb, picture.info
    if picture.alpha is not None and rgb.min() > _NEARLY_WHITE:
        shade = cv2.convertScaleAbs(255 - picture.alpha, alpha=_DARKENING)
        rgb = cv2.subtract(rgb, cv2.cvtColor(shade, cv2.COLOR_GRAY2RGB))
    if blurred:
        image = Image.fromarray(rgb)
        blur(image, blurred, (width, height))
        rgb = np.asarray(image)
    zoom = min(1.0, side / max(width, height))
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    # The quicker way would blur a slight reduction, and skip pixels in a strong one.
    quickly = 1.5 < rgb.shape[1] / size[0] < 4
    small = shrunk(rgb, size) if quickly else cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    small = cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
