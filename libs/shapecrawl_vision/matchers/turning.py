"""The turning function: the direction of travel along the outline."""

import numpy as np

from shapecrawl_vision.base.arrays import Floats
from shapecrawl_vision.matchers.interface import POINTS, mirrored, tangents


def distances(query: Floats, others: Floats) -> Floats:
    """The RMS difference in radians, at the best start and rotation."""
    ways, turns = _turning(np.stack((query, mirrored(query)))), _turning(others)
    best = np.fft.irfft(np.fft.rfft(turns) * np.fft.rfft(ways).conj()[:, None]).max(axis=(0, 2))
    squares = (turns**2).sum(axis=1) + (ways[0] ** 2).sum() - 2 * best
    return np.asarray(np.sqrt(np.maximum(squares, 0) / POINTS))


def _turning(outlines: Floats) -> Floats:
    # Less a circle's steady turn it is periodic, so that a change of start is a plain shift.
    angles = np.unwrap(np.angle(tangents(outlines))) - np.arange(POINTS) * (2 * np.pi / POINTS)
    return np.asarray(angles - angles.mean(axis=1, keepdims=True))
