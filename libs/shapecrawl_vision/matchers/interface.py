"""What every matcher is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from shapecrawl_vision.base.arrays import Floats, Points
from shapecrawl_vision.base.polygons import prepare

POINTS = 96


@dataclass(frozen=True)
class Matcher:
    distances: Callable[[Floats, Floats], Floats]
    """From one of `outlines` to each of many; 0 for the same shape, however placed or mirrored."""
    half: float
    """The distance that scores 0.5."""
    lowest: float = 0.1
    """The lowest passing score."""

    def scores(self, distances: Floats) -> Floats:
        return 1 / (1 + (distances / self.half) ** 2)


def outlines(polygons: Sequence[Points]) -> Floats:
    """One row of `POINTS` prepared points for each polygon, as complex numbers."""
    points = np.stack([prepare(polygon, POINTS) for polygon in polygons])
    return np.asarray(points[..., 0] + 1j * points[..., 1], np.complex64)


def mirrored(outline: Floats) -> Floats:
    """The mirror image, with the same winding."""
    return outline[..., ::-1].conj()


def as_points(outline: Floats) -> Points:
    return np.stack((outline.real, outline.imag), axis=-1)


def tangents(outline: Floats) -> Floats:
    steps = np.roll(outline, -1, axis=-1) - np.roll(outline, 1, axis=-1)
    return np.asarray(steps / (np.abs(steps) + 1e-9))
