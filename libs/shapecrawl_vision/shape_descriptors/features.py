"""Measurements of a shape that ignore its position, size, rotation, start point and mirroring."""

import math
from functools import cache

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels, Points
from shapecrawl_vision.base.numbers import harmonics, mean
from shapecrawl_vision.base.patches import patch_around, squared_slopes
from shapecrawl_vision.base.polygons import as_complex, prepare

_POINTS = 128
_CHORDS = np.array([2, 4, 8, 16, 32, 48])[:, None]
_AHEAD = (np.arange(_POINTS) + _CHORDS) % _POINTS
_BEHIND = (np.arange(_POINTS) - _CHORDS) % _POINTS
_HARMONICS = 12
_PATCH = 64
_ANGLES = np.arange(64) * (2 * np.pi / 64)
_AREA_RINGS = 12
_INTERIOR_RINGS = 8
_INTERIOR_HARMONICS = 9
# The gradient, in Sobel's units, that counts as half an edge.
_HALF_EDGE = 80
_RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


def outline_features(polygon: Points) -> tuple[Floats, Floats, Floats]:
    """The boundary's bends, the global features and the filled area."""
    points = prepare(polygon, _POINTS)
    return _bends(points), global_features(points), _area(points)


def global_features(points: Points) -> Floats:
    """Axis ratio, solidity, circularity and hull ratio of prepared points, each 0 to 1."""
    contour = points.astype(np.float32)
    hull = cv2.convexHull(contour)
    area, length = cv2.contourArea(contour), cv2.arcLength(contour, closed=True)
    major, minor = cv2.eigen(points.T.dot(points))[1].ravel().tolist()
    solidity = area / max(cv2.contourArea(hull), 1e-9)
    circularity = 4 * np.pi * area / length**2
    return np.array(
        [math.sqrt(max(minor, 0) / major), solidity, circularity, cv2.arcLength(hull, closed=True) / length]
    )


def interior_features(polygon: Points, rgb: Pixels) -> Floats:
    """Where the edges inside the outline lie; all zero for a flat silhouette.

    Edges, and not colours or holes: they outlast recolouring, and are the same whether a gap is
    transparent or painted white.
    """
    centre = _centroid(polygon)
    centred = polygon - centre
    zoom = _PATCH / 2 / max(float(np.abs(as_complex(centred)).max()), 1.0)
    slopes = squared_slopes(patch_around(rgb, centre.tolist(), zoom, _PATCH, 4))
    inside = cv2.erode(_fill(centred * zoom), _RIM) / np.float32(255)
    edges = inside * slopes / (slopes + _HALF_EDGE**2)
    rings = _rings(cv2.GaussianBlur(edges, (7, 7), 1.3), _INTERIOR_RINGS, 0.9)
    return _spectrum(rings, _INTERIOR_HARMONICS)


def _bends(points: Points) -> Floats:
    """Each point against chords of six lengths, and against the centre."""
    at = as_complex(points)
    half_arcs = _CHORDS * mean(np.abs(at - at.take(_AHEAD[0] - 1)))
    behind = at.take(_BEHIND)
    half_chords = (at.take(_AHEAD) - behind) * 0.5
    lengths = np.abs(half_chords)
    # Real part: the offset along the chord. Imaginary part: the height of the arch.
    offsets = (at - behind - half_chords) * half_chords.conj() * (1 / ((lengths + 1e-9) * half_arcs))
    signals = np.concatenate((offsets.imag, offsets.real, lengths / half_arcs, np.abs(at)[None]))
    return _spectrum(signals, _HARMONICS)


def _area(points: Points) -> Floats:
    filled = _fill(points * (_PATCH / 4)) / np.float32(255)
    return _spectrum(_rings(cv2.GaussianBlur(filled, (7, 7), 1.3), _AREA_RINGS, 0.9), _HARMONICS)


def _centroid(polygon: Points) -> Floats:
    moments = cv2.moments(polygon.astype(np.float32))
    if moments["m00"] < 1:
        return np.asarray(polygon.mean(axis=0))
    return np.array([moments[name] / moments["m00"] for name in ("m10", "m01")])


def _fill(centred: Points) -> Pixels:
    patch = np.zeros((_PATCH, _PATCH), np.uint8)
    sixteenths = np.rint((centred + (_PATCH - 1) / 2) * 16).astype(np.int32)
    return cv2.fillPoly(patch, [sixteenths], [255], cv2.LINE_AA, shift=4)


def _rings(patch: Floats, count: int, reach: float) -> Floats:
    x, y = _ring_points(count, reach)
    return cv2.remap(patch, x, y, cv2.INTER_LINEAR)


@cache
def _ring_points(count: int, reach: float) -> list[Floats]:
    radii = (np.arange(count)[:, None] + 0.5) * (reach * _PATCH / 2 / count)
    return [((_PATCH - 1) / 2 + radii * turn(_ANGLES)).astype(np.float32) for turn in (np.cos, np.sin)]


def _spectrum(signals: Floats, count: int) -> Floats:
    # The root lifts weak harmonics. The offset keeps it from lifting mere noise, as on a circle.
    return np.asarray(np.sqrt(harmonics(signals, count) + 0.002) - math.sqrt(0.002)).ravel()
