"""Arithmetic on one number or a few. NumPy's own functions spend far longer on their arguments."""

import math
from functools import cache

import numpy as np

from shapecrawl_vision.base.arrays import Floats


def clamp(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def ramp(value: float, between: tuple[float, float], gives: tuple[float, float]) -> float:
    """A straight line between two points, and level beyond them."""
    along = clamp((float(value) - between[0]) / (between[1] - between[0]), 0, 1)
    return gives[0] + along * (gives[1] - gives[0])


def mean(values: Floats) -> float:
    return float(values.sum()) / values.size


def median(values: Floats) -> float:
    ordered = values.copy()
    ordered.sort()
    return float(ordered.item(len(values) // 2) + ordered.item((len(values) - 1) // 2)) / 2


def share(flags: Floats) -> float:
    """Of those that are true."""
    return int(np.count_nonzero(flags)) / flags.size


def unit(vector: Floats) -> Floats:
    """Zeros stay zeros."""
    return vector / max(math.sqrt(vector.dot(vector)), 1e-12)


def harmonics(signals: Floats, count: int) -> Floats:
    """For each row, the magnitudes of its first Fourier coefficients, the mean included."""
    coefficients: Floats = signals.dot(_waves(signals.shape[1], count)).view(np.complex128)
    return np.abs(coefficients)


@cache
def _waves(length: int, count: int) -> Floats:
    """Each column's real and imaginary parts side by side, so that real signals need no conversion."""
    angles = np.outer(np.arange(length), np.arange(count)) * (2 * np.pi / length)
    return np.asarray(np.exp(1j * angles) / length).view(np.float64)
