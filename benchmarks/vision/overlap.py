"""How well traced shapes cover a true mask."""

from collections.abc import Iterable

import cv2
import numpy as np

from shapecrawl_schemas.images import Shape
from shapecrawl_vision.base.arrays import Mask

_FINE = 3


def covered(shapes: Iterable[Shape], rows: int, columns: int) -> Mask:
    """The pixels whose centres lie in a shape and not in one of its holes."""
    # OpenCV also fills every pixel that the boundary touches, so draw finer and sample the centres.
    fine = np.zeros((rows * _FINE, columns * _FINE), np.uint8)
    for shape in shapes:
        rings = [(np.array(ring) * _FINE - 0.5) * 16 for ring in (shape.polygon, *shape.holes)]
        cv2.fillPoly(fine, [ring.round().astype(np.int32) for ring in rings], [1], shift=4)
    return fine[_FINE // 2 :: _FINE, _FINE // 2 :: _FINE]


def intersection_over_union(found: Mask, truth: Mask) -> float:
    return float(np.logical_and(found, truth).sum() / max(1, np.logical_or(found, truth).sum()))
