"""A picture's objects as shapes: simplified polygons in full-size pixels, with their vectors."""

import numpy as np

from shapecrawl_schemas.crawls import Outlines
from shapecrawl_schemas.images import Point, Shape
from shapecrawl_vision.arrays import Points
from shapecrawl_vision.decoding import Picture
from shapecrawl_vision.outlines import Outline, find_outlines
from shapecrawl_vision.polygons import simplify
from shapecrawl_vision.vectors import shape_vector

MAX_POINTS = 256
MAX_HOLE_POINTS = 64
# Just over the steps that pixels make along a slanted edge.
_TOLERANCE = 0.9


def trace(picture: Picture, outlines: Outlines = "fine") -> list[Shape]:
    """The main shape first; none if nothing stands out from the background."""
    return [_shape(outline, picture) for outline in find_outlines(picture, refine=outlines == "fine")]


def _shape(outline: Outline, picture: Picture) -> Shape:
    polygon = simplify(outline.region.boundary, _TOLERANCE, MAX_POINTS)
    holes = [simplify(hole, _TOLERANCE, MAX_HOLE_POINTS) for hole in outline.region.holes]
    return Shape(
        polygon=_full_size(polygon, picture),
        holes=[_full_size(hole, picture) for hole in holes],
        confidence=round(outline.confidence, 2),
        method=outline.method,
        vector=shape_vector(polygon, picture.rgb),
    )


def _full_size(polygon: Points, picture: Picture) -> list[Point]:
    scaled = np.clip(polygon * np.array(picture.scale), 0, (picture.info.width, picture.info.height))
    return [(x, y) for x, y in scaled.round(1).tolist()]
