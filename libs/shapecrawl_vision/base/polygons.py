"""Plain geometry of closed polygons."""

import math

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Points


def simplify(boundary: Points, tolerance: float, most_points: int) -> Points:
    """Within `tolerance` of the boundary if `most_points` allow it, and never fewer than three points."""
    boundary = boundary.astype(np.float32)
    while len(polygon := cv2.approxPolyDP(boundary, tolerance, closed=True)[:, 0]) > most_points:
        tolerance *= 1.3
    if len(polygon) < 3 or cv2.contourArea(polygon) == 0:  # Thinner than the tolerance.
        return cv2.boxPoints(cv2.minAreaRect(boundary))
    return polygon


def resample(polygon: Points, count: int) -> Points:
    """Points at equal steps along the boundary."""
    closed = as_complex(np.concatenate((polygon, polygon[:1])))
    along = np.concatenate(((0,), np.abs(closed[1:] - closed[:-1]).cumsum()))
    steps = np.arange(count) * (along[-1] / count)
    return np.asarray(np.interp(steps, along, closed)).view(np.float64).reshape(-1, 2)


def as_complex(points: Points) -> Floats:
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[:, 0]


def prepare(polygon: Points, count: int) -> Points:
    """Resampled, lightly smoothed, with one winding, centred and of unit RMS radius: ready to compare."""
    fine = resample(polygon, 4 * count)
    if cv2.contourArea(fine.astype(np.float32), oriented=True) < 0:
        fine = fine[::-1]
    # Smoothing first keeps a ragged edge from taking more than its share of the points.
    wrapped = np.concatenate((fine[-6:], fine, fine[:6]))
    points = resample(cv2.GaussianBlur(wrapped, (1, 13), 2.0)[6:-6], count)
    points -= points.sum(axis=0) / count
    return points / math.sqrt((points * points).sum() / count)
