"""A picture's objects as shapes: simplified polygons in full-size pixels, with their vectors.

The main object comes first. A wrong outline with high confidence is worse than none, so a picture may
have no shape. Confidence is the product of:
- the method's certainty about the background;
- the share of the boundary that is a distinct edge, and not a fade or the picture's own border;
- how tidy the scene is, since text and texture fall into many pieces;
- how little the outline looks like part of a screenshot.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from shapecrawl_schemas.crawls import Outlines
from shapecrawl_schemas.images import Point, Shape
from shapecrawl_vision.base.arrays import Mask, Points
from shapecrawl_vision.base.numbers import mean, ramp
from shapecrawl_vision.base.polygons import simplify
from shapecrawl_vision.files.decoding import Picture
from shapecrawl_vision.segmentation.foreground import Foreground, by_alpha, by_backdrop
from shapecrawl_vision.segmentation.grabcut import by_saliency, is_photographic
from shapecrawl_vision.segmentation.regions import Region, joined, regions_of
from shapecrawl_vision.shape_descriptors.vectors import shape_vector

MAX_OBJECTS = 8
LEAST_CONFIDENCE = 0.3
_SHARE_OF_LARGEST = 0.04
_SHARE_OF_PICTURE = 0.001
_NESTED_FRAMES = 2
_SURE_BACKDROP = 0.9
_MOST_JOINED = 2 * MAX_OBJECTS
_PHOTOGRAPHIC = ("saliency", "grabcut")


@dataclass(frozen=True)
class Outline:
    """In the picture's reduced pixels."""

    region: Region
    confidence: float
    method: str


def find_outlines(picture: Picture, *, refine: bool = True) -> list[Outline]:
    """The main object first."""
    foreground = _exact_foreground(picture)
    if _needs_guessing(picture, foreground):
        subjects = _objects(picture, by_saliency(picture.rgb, refine=refine), 0)
        return subjects or _objects(picture, foreground, 0)
    foreground = foreground or _within_frame(picture, np.ones(picture.rgb.shape[:2], np.uint8))
    return _objects(picture, foreground, _NESTED_FRAMES)


def is_photograph(picture: Picture) -> bool:
    """Whether its subject has to be guessed, for want of transparency or a backdrop."""
    return _needs_guessing(picture, _exact_foreground(picture))


def _exact_foreground(picture: Picture) -> Foreground | None:
    foreground = by_alpha(picture.alpha) if picture.alpha is not None else None
    return foreground or by_backdrop(picture.rgb)


def _needs_guessing(picture: Picture, foreground: Foreground | None) -> bool:
    # A photographed wall or table may pass for a backdrop, but then its shadows would pass for objects.
    return (not foreground or foreground.certainty < _SURE_BACKDROP) and is_photographic(picture.rgb)


def _objects(picture: Picture, foreground: Foreground | None, frames_left: int) -> list[Outline]:
    if foreground is None:
        return []
    regions = regions_of(foreground.mask)
    if not regions:
        return []
    largest = regions[0]
    if not _is_frame(largest, foreground.mask):
        outlines = _judge(regions, foreground)
        # Joined up, a screenshot's words and widgets would pass for objects.
        if not outlines or foreground.method in _PHOTOGRAPHIC or len(regions) > _MOST_JOINED:
            return outlines
        whole = joined(foreground.mask)
        if whole is not foreground.mask:
            outlines = _judge(regions_of(whole), foreground) or outlines
        return _with_islands(outlines, foreground)
    within = []
    if frames_left:
        area = np.zeros_like(foreground.mask)
        cv2.fillPoly(area, [largest.boundary], [1])
        within = _objects(picture, _within_frame(picture, area), frames_left - 1)
    # A tilted frame is what turning a picture leaves, but it may as well be a diamond.
    itself = [] if largest.is_box else _judge([largest], foreground)
    return within[: MAX_OBJECTS - len(itself)] + itself


def _within_frame(picture: Picture, area: Mask) -> Foreground | None:
    """Passes over a line, dashed or not, and failing that over a wider bevel."""
    for inset in (4, max(8, min(area.shape) // 14)):
        reach = np.ones((2 * inset + 1,) * 2, np.uint8)
        inner = cv2.erode(area, reach, borderType=cv2.BORDER_CONSTANT, borderValue=[0])
        foreground = by_backdrop(picture.rgb, inner)
        if foreground:
            return foreground
    return None


def _is_frame(region: Region, mask: Mask) -> bool:
    """A rectangle that reaches all four sides of the picture."""
    span = min(region.spans(mask))
    return span > 0.88 if region.is_box else span > 0.96 and region.rectangularity > 0.95


def _judge(regions: list[Region], foreground: Foreground) -> list[Outline]:
    least_area = _least_area(regions[0], foreground)
    candidates = [region for region in regions[:MAX_OBJECTS] if region.area >= least_area]
    total = sum(region.area for region in regions)
    pieces = sum(region.pieces for region in regions)
    least_run = 0.06 * max(foreground.mask.shape)
    crowding = ramp(len(regions), (MAX_OBJECTS, 3 * MAX_OBJECTS), (0, 1))
    outlines = []
    for region in candidates:
        # In a crowd only what dominates it is an object.
        prominence = min(1.0, region.area / total / 0.6)
        tidiness = 1 - crowding * (1 - prominence**2)
        if foreground.certainty * tidiness < LEAST_CONFIDENCE:
            break  # The rest are smaller still.
        centred = region.area > 0.98 * total and max(region.spans(foreground.mask)) < 0.88
        alone = centred or (region.area > 0.8 * total and pieces < 3 * MAX_OBJECTS)
        # A ruled outline that stands alone may be a flag or a sign. Among many pieces it is a widget.
        ruled = ramp(region.ruled_share(least_run), (0.4, 0.75), (0, 1))
        tidiness *= 1 - ruled * (0.4 if alone else ramp(pieces, (4, 12), (0.4, 0.8)))
        if foreground.certainty * tidiness < LEAST_CONFIDENCE or _is_scenery(region, foreground, alone=alone):
            continue
        confidence = foreground.certainty * _edge_share(region, foreground) * tidiness
        if confidence >= LEAST_CONFIDENCE:
            outlines.append(Outline(region, confidence, foreground.method))
    return outlines


def _with_islands(outlines: list[Outline], foreground: Foreground) -> list[Outline]:
    """Adds what lies in the objects' holes, with no more confidence than the object around it."""
    islands = [
        Outline(island, outline.confidence * _edge_share(island, foreground), outline.method)
        for outline in outlines
        for island in outline.region.islands
        if island.area >= _least_area(outlines[0].region, foreground) and not island.is_box
    ]
    sure = [island for island in islands if island.confidence >= LEAST_CONFIDENCE]
    return sorted(outlines + sure, key=lambda outline: -outline.region.area)[:MAX_OBJECTS]


def _least_area(largest: Region, foreground: Foreground) -> float:
    return max(_SHARE_OF_LARGEST * largest.area, _SHARE_OF_PICTURE * foreground.mask.size)


def _is_scenery(region: Region, foreground: Foreground, *, alone: bool) -> bool:
    """Not an object, however plain its edge."""
    spans = region.spans(foreground.mask)
    if foreground.method in _PHOTOGRAPHIC:
        # A panel, or a band from side to side, as a horizon is.
        return region.is_box or (spans[0] > 0.95 and region.rectangularity > 0.75)
    if foreground.method == "alpha":
        # One of several pictures set side by side.
        return region.is_box and not alone
    # A grid that runs off the picture on all sides.
    return min(spans) > 0.95 and region.pieces > 3 * MAX_OBJECTS and region.rectangularity > 0.75


def _edge_share(region: Region, foreground: Foreground) -> float:
    rows, columns = foreground.mask.shape
    x, y = region.boundary.astype(np.intp).T
    distinct = foreground.distinctness(np.minimum(x, columns - 1), np.minimum(y, rows - 1))
    cut_off = (x == 0) | (y == 0) | (x == columns) | (y == rows)
    # Drawings with transparency are cropped to touch the border.
    distinct[cut_off] = 0.5 if foreground.method == "alpha" else 0.0
    return mean(distinct)


MAX_POINTS = 256
MAX_HOLE_POINTS = 64
# Just over the steps that pixels make along a slanted edge.
_TOLERANCE = 0.9


def trace(picture: Picture, outlines: Outlines = "fine") -> list[Shape]:
    """The main shape first; none if nothing stands out from the background."""
    return [shape_of(outline, picture) for outline in find_outlines(picture, refine=outlines == "fine")]


def shape_of(outline: Outline, picture: Picture) -> Shape:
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
    scaled = np.minimum(np.maximum(polygon * picture.scale, 0), picture.info[1:])
    return list(map(tuple, scaled.round(1).tolist()))
