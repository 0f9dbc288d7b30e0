"""Drawings with the example's pattern of edges, which are its likes even if they were traced another way."""

import math
from collections.abc import Sequence

import numpy as np

from shapecrawl_search.query import Example
from shapecrawl_search.selection import Selection
from shapecrawl_search.shape_search import DOUBT_DISTANCE, ShapeHit
from shapecrawl_vision.look import LOOKS
from shapecrawl_vision.matchers import MATCHERS

_MOST = 4
_SURE, _FARTHEST = 0.12, 0.3
"""Distances of patterns. One between the two is listed, but not ahead of the best outline."""
# A photograph has edges everywhere, so its pattern is like any other's.
_OF_PHOTOGRAPHS = ("saliency", "grabcut")


async def with_turned_copies(hits: Sequence[ShapeHit], example: Example, source: Selection) -> list[ShapeHit]:
    """The best first. An image scores by its outline or its pattern, whichever is nearer."""
    pattern = example.descriptors.get("pattern")
    if (
        not pattern
        or pattern.version != LOOKS["pattern"].version
        or example.shapes[0].method in _OF_PHOTOGRAPHS
    ):
        return list(hits)
    best = {hit.sha256: hit for hit in hits}
    nearest = source.nearest(pattern.values, _MOST, "pattern")
    for (sha256, _, likeness), shape in zip(nearest, await source.shapes(nearest), strict=True):
        distance = math.sqrt(max(2 - 2 * likeness, 0))
        if shape and shape.method not in _OF_PHOTOGRAPHS and distance < _FARTHEST:
            distance += (1 - shape.confidence) * DOUBT_DISTANCE
            hit = best.get(sha256, ShapeHit(sha256, 0, 0))
            score = float(MATCHERS["default"].scores(np.array(distance)))
            if distance > _SURE and hits:
                score = min(score, math.nextafter(hits[0].score, 0))
            best[sha256] = hit._replace(score=max(hit.score, score))
    return sorted(best.values(), key=lambda hit: -hit.score)
