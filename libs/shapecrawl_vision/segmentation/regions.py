"""A mask's connected regions with their holes, and the joining of pieces that all but touch.

Whether a hairline gap shows depends on size, angle and compression, so without joining, copies of a
drawing would fall into different pieces.
"""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Mask, Points

MAX_HOLES = 16
_SPECK_PIXELS = 12
_SMALLEST_HOLE = 0.004
_CORNERS = np.ones((2, 2), np.uint8)


@dataclass(slots=True)
class Region:
    """Its points are the corners of pixels, as int32."""

    boundary: Points
    holes: list[Points]
    area: float
    """Holes included."""
    pieces: int
    """Itself, its holes and all that lies in them."""
    islands: list["Region"]
    """What lies in `holes`, as a clock's hands do in its rim."""

    def spans(self, mask: Mask) -> tuple[float, float]:
        """The shares of the mask's width and height that it takes."""
        _, _, width, height = cv2.boundingRect(self.boundary)
        return (width - 1) / mask.shape[1], (height - 1) / mask.shape[0]

    @property
    def rectangularity(self) -> float:
        """The share that it fills of the smallest rectangle around it, at any angle."""
        _, (width, height), _ = cv2.minAreaRect(self.boundary)
        return self.area / (width * height)

    @property
    def is_box(self) -> bool:
        """An upright rectangle, as windows, buttons and frames are."""
        _, _, width, height = cv2.boundingRect(self.boundary)
        return self.area > 0.92 * (width - 1) * (height - 1)

    def ruled_share(self, least_run: float) -> float:
        """The share of the boundary that runs level or plumb for at least `least_run` pixels."""
        corners = cv2.approxPolyDP(self.boundary, 1.5, closed=True)[:, 0].tolist()
        sides = [sorted((abs(x - u), abs(y - v))) for (x, y), (u, v) in pairwise([corners[-1], *corners])]
        ruled = sum(along for across, along in sides if along >= least_run and across <= 2)
        return float(ruled / sum(along for _, along in sides))


def regions_of(mask: Mask) -> list[Region]:
    """Largest first. What lies in a region's hole is part of that region."""
    # OpenCV traces through pixel centres, which gives a thin line no area. So trace the pixels' corners.
    corners = cv2.dilate(cv2.copyMakeBorder(mask, 0, 1, 0, 1, cv2.BORDER_CONSTANT), _CORNERS)
    contours, tree = cv2.findContours(corners, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return []
    children: dict[int, list[int]] = {}
    areas = list(map(cv2.contourArea, contours))
    parents = tree[0, :, 3].tolist()
    large = [index for index, area in enumerate(areas) if area >= _SPECK_PIXELS]
    for index in sorted(large, key=areas.__getitem__, reverse=True):
        children.setdefault(parents[index], []).append(index)

    def points(index: int) -> Points:
        return contours[index][:, 0]

    def pieces(outer: int) -> int:
        family = [outer]
        for member in family:
            family += children.get(member, [])
        return len(family)

    def region(outer: int, *, with_islands: bool) -> Region:
        if outer not in children:
            return Region(points(outer), [], areas[outer], 1, [])
        holes = [hole for hole in children[outer] if areas[hole] >= _SMALLEST_HOLE * areas[outer]]
        holes = holes[:MAX_HOLES]
        within = [island for hole in holes for island in children.get(hole, [])] if with_islands else []
        islands = [region(island, with_islands=False) for island in within]
        return Region(points(outer), [points(hole) for hole in holes], areas[outer], pieces(outer), islands)

    return [region(outer, with_islands=True) for outer in children.get(-1, [])]


_SPECK_PERIMETER = 12
_REACH = 0.012
"""Half the widest gap, as a share of the diameter of all the pieces together."""


def joined(mask: Mask) -> Mask:
    """With narrow gaps between pieces filled. A single piece is handed back as it is."""
    pieces, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    # Specks of noise would make a ragged edge, and stepping stones between separate objects.
    specks = [piece for piece in pieces if cv2.arcLength(piece, closed=True) < _SPECK_PERIMETER]
    pieces = [piece for piece in pieces if cv2.arcLength(piece, closed=True) >= _SPECK_PERIMETER]
    if len(pieces) < 2:
        return mask
    mask = cv2.drawContours(mask.copy(), specks, -1, [0], cv2.FILLED)
    _, radius = cv2.minEnclosingCircle(np.vstack(pieces))
    reach = max(1, round(2 * radius * _REACH))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    labels = cv2.connectedComponents(mask, ltype=cv2.CV_32S)[1].astype(np.float32)
    # Two pieces are within reach where the highest label nearby is not also the lowest.
    highest = cv2.dilate(labels, disc)
    labels[mask == 0] = mask.size
    between = (highest > cv2.erode(labels, disc)).view(np.uint8)
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc)
    return cv2.bitwise_or(mask, cv2.bitwise_and(cv2.dilate(between, disc), cv2.bitwise_or(closed, between)))
