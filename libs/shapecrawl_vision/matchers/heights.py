"""Height functions: how far the rest of the outline lies above each point's tangent."""

import numpy as np

from shapecrawl_vision.base.arrays import Floats
from shapecrawl_vision.matchers.alignment import aligned, warped_distances
from shapecrawl_vision.matchers.interface import POINTS, mirrored, tangents

_BINS = 19
_BIN = (POINTS - 1) // _BINS
_AHEAD = (np.arange(POINTS)[:, None] + 1 + _BIN * np.arange(_BINS)) % POINTS
_BAND = 6


def heights(outlines: Floats) -> Floats:
    """As outlines x points x bins, each bin over its largest value."""
    means = np.mean([np.roll(outlines, -step, axis=1) for step in range(_BIN)], axis=0)
    above = ((means[:, _AHEAD] - outlines[..., None]) * tangents(outlines).conj()[..., None]).imag
    return np.asarray(above / (np.abs(above).max(axis=1, keepdims=True) + 0.02))


def distances(query: Floats, others: Floats) -> Floats:
    ways = heights(np.stack((query, mirrored(query))))
    return np.asarray(warped_distances(*aligned(ways, heights(others)), _BAND) / _BINS**0.5)
