"""Drawings with the example's pattern of edges, which are its likes even if they were traced another way.

A pattern alone says little: all long, thin things have much the same. So it only shortens the distance
between two outlines, and gives a drawing a place of its own only where there is further reason.
"""

import math
from collections.abc import Mapping, Sequence

from shapecrawl_schemas.images import Descriptor, Shape, may_be_photograph
from shapecrawl_vision.descriptors import DESCRIPTORS

MOST_TWINS = 4

ALIKE, _FARTHEST = 0.22, 0.3
_STANDING_OUT = 0.85
_DOUBTFUL, _MOST_DOUBTFUL = 0.7, 2


def pattern_of(shapes: Sequence[Shape], descriptors: Mapping[str, Descriptor]) -> Sequence[float] | None:
    """None unless the image is a drawing with a current pattern."""
    pattern = descriptors.get("pattern")
    if not pattern or pattern.version != DESCRIPTORS["pattern"].version:
        return None
    # A photograph has edges everywhere, so its pattern is like any other's.
    return None if may_be_photograph(shapes) else pattern.values


def pattern_distance(ours: Sequence[float] | None, theirs: Sequence[float] | None) -> float:
    return math.dist(ours, theirs) if ours and theirs else math.inf


def shortening(distance: float) -> float:
    """What two outlines' distance is multiplied by, given their patterns' distance."""
    return min(distance / ALIKE, 1)


def likely_twins(distances: Mapping[str, float], confidences: Mapping[str, float]) -> list[str]:
    """The image whose pattern is clearly nearer than any other's, and the nearest where outlines are unsure.

    Each confidence is the higher of the image's and the example's.
    """
    nearest = sorted(distances, key=distances.__getitem__)
    twins = [image for image in nearest[:_MOST_DOUBTFUL] if confidences[image] < _DOUBTFUL]
    if len(nearest) > 1 and distances[nearest[0]] < _STANDING_OUT * distances[nearest[1]]:
        twins.insert(0, nearest[0])
    return [image for image in dict.fromkeys(twins) if distances[image] < _FARTHEST]
