"""Measurements of a shape that ignore its position, size, rotation, start point and mirroring."""

from functools import cache

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels, Points
from shapecrawl_vision.base.polygons import prepare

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
    minor, major = np.linalg.eigvalsh(points.T @ points).clip(0)
    solidity = area / max(cv2.contourArea(hull), 1e-9)
    circularity = 4 * np.pi * area / length**2
    return np.array(
        [np.sqrt(minor / major), solidity, circularity, cv2.arcLength(hull, closed=True) / length]
    )


def interior_features(polygon: Points, rgb: Pixels) -> Floats:
    """Where the edges inside the outline lie; all zero for a flat silhouette.

    Edges, and not colours or holes: they outlast recolouring, and are the same whether a gap is
    transparent or painted white.
    """
    centre = _centroid(polygon)
    radius = max(float(np.hypot(*(polygon - centre).T).max()), 1.0)
    zoom = _PATCH / 2 / radius
    # Sampled finer and then averaged, so that thin lines are not missed.
    fine = int(np.clip(np.ceil(1 / zoom), 1, 4))
    shift = fine * (_PATCH / 2 - (centre - 0.5) * zoom) - 0.5
    transform = np.column_stack((np.eye(2) * zoom * fine, shift))
    patch = cv2.warpAffine(rgb, transform, (_PATCH * fine,) * 2, borderMode=cv2.BORDER_REPLICATE)
    patch = cv2.GaussianBlur(cv2.resize(patch, (_PATCH, _PATCH), interpolation=cv2.INTER_AREA), (5, 5), 0.8)
    slopes = cv2.magnitude(cv2.Sobel(patch, cv2.CV_32F, 1, 0), cv2.Sobel(patch, cv2.CV_32F, 0, 1))
    steepest = np.maximum(np.maximum(slopes[..., 0], slopes[..., 1]), slopes[..., 2]) ** 2
    inside = cv2.erode(_fill((polygon - centre) * zoom), _RIM) / np.float32(255)
    edges = inside * steepest / (steepest + _HALF_EDGE**2)
    rings = _rings(cv2.GaussianBlur(edges, (7, 7), 1.3), _INTERIOR_RINGS, 0.9)
    return _spectrum(rings, _INTERIOR_HARMONICS)


def _bends(points: Points) -> Floats:
    """Each point against chords of six lengths, and against the centre."""
    at = points[:, 0] + 1j * points[:, 1]
    half_arcs = _CHORDS * np.abs(at - at[_AHEAD[0] - 1]).mean()
    half_chords = (at[_AHEAD] - at[_BEHIND]) / 2
    lengths = np.abs(half_chords)
    # Real part: the offset along the chord. Imaginary part: the height of the arch.
    offsets = (at - at[_BEHIND] - half_chords) * half_chords.conj() / (lengths + 1e-9) / half_arcs
    return _spectrum(np.vstack((offsets.imag, offsets.real, lengths / half_arcs, np.abs(at))), _HARMONICS)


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


def _spectrum(signals: Floats, harmonics: int) -> Floats:
    magnitudes = np.abs(np.fft.rfft(signals)[:, :harmonics]) / signals.shape[1]
    # The root lifts weak harmonics. The offset keeps it from lifting mere noise, as on a circle.
    return np.asarray(np.sqrt(magnitudes + 0.002) - np.sqrt(0.002)).ravel()
