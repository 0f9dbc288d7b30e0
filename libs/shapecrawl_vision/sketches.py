"""People's drawings: strokes as a picture, and the outline of all of a drawing's strokes together."""

from collections.abc import Sequence

import cv2
import numpy as np

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Point, Shape
from shapecrawl_vision.base.arrays import Floats, Mask
from shapecrawl_vision.base.polygons import simplify
from shapecrawl_vision.files.decoding import Picture
from shapecrawl_vision.files.header import ImageInfo
from shapecrawl_vision.segmentation.foreground import by_alpha, by_backdrop
from shapecrawl_vision.segmentation.line_drawings import enclosed
from shapecrawl_vision.segmentation.outlines import MAX_POINTS, trace
from shapecrawl_vision.shape_descriptors.vectors import shape_vector

Strokes = Sequence[Sequence[Point]]

MOST_POINTS = 10_000
_FARTHEST = 1e12
_SIDE = 320
_MARGIN = 32
_PEN = 5
_FRACTION_BITS = 4
_WIDEST_PEN = 0.07
"""As a share of the drawing's extent."""
_FAINTEST_PENCIL = 20


def _placing(strokes: Strokes) -> tuple[Floats, float]:
    """The drawing's middle, and the pixels to one of its units."""
    count = sum(map(len, strokes))
    if not 2 <= count <= MOST_POINTS:
        raise ShapecrawlError(f"A drawing takes 2 to {MOST_POINTS:,} points, and this has {count:,}.")
    points = np.array([point for stroke in strokes for point in stroke], np.float64)
    if not (np.abs(points) < _FARTHEST).all():
        raise ShapecrawlError(f"A drawing's coordinates must be numbers below {_FARTHEST:g}.")
    extent = np.ptp(points, axis=0).max()
    if extent < 1 / _FARTHEST:
        raise ShapecrawlError("The drawing's points are all the same.")
    return (points.min(axis=0) + points.max(axis=0)) / 2, float((_SIDE - 2 * _MARGIN) / extent)


def draw(strokes: Strokes) -> Picture:
    """Lines in any units, in black in the middle of a white square. Raises `ShapecrawlError`."""
    middle, scale = _placing(strokes)
    paper = np.full((_SIDE, _SIDE), 255, np.uint8)
    for stroke in filter(len, strokes):
        # With its last point twice, a stroke of one point leaves a dot.
        placed = (np.array([*stroke, stroke[-1]]) - middle) * scale + _SIDE / 2
        fixed = (placed * 2**_FRACTION_BITS).round().astype(np.int32)
        # Smoothing widens a line by a pixel.
        cv2.polylines(paper, [fixed], False, [0], _PEN - 1, cv2.LINE_AA, _FRACTION_BITS)
    return Picture(ImageInfo("png", _SIDE, _SIDE), cv2.cvtColor(paper, cv2.COLOR_GRAY2RGB), None)


def among_strokes(polygon: Sequence[Point], strokes: Strokes) -> list[Point]:
    """From the pixels of `draw(strokes)` back to the strokes' own units."""
    middle, scale = _placing(strokes)
    return [(x, y) for x, y in ((np.array(polygon) - _SIDE / 2) / scale + middle).tolist()]


def silhouette(picture: Picture) -> list[Shape]:
    """One shape round all of a drawing's lines. What is not drawn in lines is traced as any image is."""
    ink = _ink(picture)
    if ink is None or not _is_lines(ink):
        return trace(picture)
    boundary = enclosed(ink)
    if boundary is None:
        return []
    polygon = simplify(boundary, 0.004 * float(np.ptp(boundary, axis=0).max()), MAX_POINTS)
    full_size = np.clip(polygon * np.array(picture.scale), 0, (picture.info.width, picture.info.height))
    return [
        Shape(
            polygon=full_size.round(1).tolist(), confidence=1, method="sketch", vector=shape_vector(polygon)
        )
    ]


def _ink(picture: Picture) -> Mask | None:
    plain = by_alpha(picture.alpha) if picture.alpha is not None else None
    plain = plain or by_backdrop(picture.rgb)
    if plain and plain.certainty >= 0.9:
        return plain.mask
    # Photographed paper is unevenly lit, so each place is compared with its own surroundings.
    grey = cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2GRAY)
    contrast = cv2.absdiff(grey, cv2.medianBlur(grey, 31))
    level, ink = cv2.threshold(contrast, 0, 1, cv2.THRESH_OTSU)
    is_paper = contrast.max() >= _FAINTEST_PENCIL and np.percentile(contrast, 75) < level / 4
    return ink if is_paper else None


def _is_lines(ink: Mask) -> bool:
    """Whether most of the ink lies in lines, and not in filled areas."""
    extent = max(cv2.boundingRect(ink)[2:])
    pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (max(3, round(_WIDEST_PEN * extent)) | 1,) * 2)
    return bool(cv2.morphologyEx(ink, cv2.MORPH_OPEN, pen).sum() < 0.4 * ink.sum())
