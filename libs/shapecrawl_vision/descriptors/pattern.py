"""Where a picture's edges lie around their centre, whatever its turn, mirroring, size and colours.

It needs no outline, so it still knows a drawing whose hairlines or gaps were traced another way.
"""

import math

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels
from shapecrawl_vision.base.numbers import harmonics, unit
from shapecrawl_vision.base.patches import patch_around, squared_slopes

_RINGS, _HARMONICS = 8, 8
_FRAMING_SIDE, _SIDE, _ANGLES, _SAMPLES_A_RING = 96, 64, 96, 4
_REACH = 1.6
"""Times the edges' RMS distance from their centre."""
# Gradients that count as half an edge: as a share of the steepest, and in Sobel's units.
_HALF_FRAMING_EDGE, _LEAST_EDGE, _HALF_EDGE = 0.15, 8, 80
_POWERS = np.arange(float(_FRAMING_SIDE))[:, None] ** (0, 1, 2)


def pattern(pixels: Pixels) -> Floats:
    """A unit vector, for a picture with three channels."""
    slopes = squared_slopes(_framed(pixels))
    polar = cv2.warpPolar(
        slopes / (slopes + _HALF_EDGE**2),
        (_RINGS * _SAMPLES_A_RING, _ANGLES),
        ((_SIDE - 1) / 2,) * 2,
        _SIDE / 2,
        cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS,
    )
    spectra = harmonics(polar.T, _HARMONICS).reshape(_RINGS, _SAMPLES_A_RING, _HARMONICS)
    rings = spectra.sum(axis=1).T.ravel() / _SAMPLES_A_RING
    return unit(np.sqrt(rings + 0.002) + (1e-6 - math.sqrt(0.002)))


def _framed(pixels: Pixels) -> Pixels:
    """The square around the edges."""
    height, width = pixels.shape[:2]
    columns, rows = (max(round(side * _FRAMING_SIDE / max(width, height)), 1) for side in (width, height))
    slopes = squared_slopes(cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA))
    slopes /= max(float(slopes.max()) * _HALF_FRAMING_EDGE**2, _LEAST_EDGE**2)
    powers = slopes * slopes
    edges = powers / (powers + 1) + 1e-9
    (x, across), (y, down) = (_mean_and_variance(edges.sum(axis=axis)) for axis in (0, 1))
    spread = max(math.sqrt(across + down), 1)
    zoom = _SIDE / 2 / (_REACH * spread * max(width, height) / _FRAMING_SIDE)
    return patch_around(pixels, ((x + 0.5) * width / columns, (y + 0.5) * height / rows), zoom, _SIDE, 3)


def _mean_and_variance(weights: Floats) -> tuple[float, float]:
    """Of the places that have these weights."""
    total, first, second = weights.dot(_POWERS[: len(weights)]).tolist()
    return first / total, max(second / total - (first / total) ** 2, 0)
