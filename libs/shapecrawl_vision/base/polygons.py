"""Plain geometry of closed polygons."""

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Points


def simplify(boundary: Points, tolerance: float, most_points: int) -> Points:
    """Within `tolerance` of the boundary if `most_points` allow it, and never fewer than three points."""
    while len(polygon := cv2.approxPolyDP(boundary, tolerance, closed=True)[:, 0]) > most_points:
        tolerance *= 1.3
    if len(polygon) < 3 or cv2.contourArea(polygon) == 0:  # Thinner than the tolerance.
        return cv2.boxPoints(cv2.minAreaRect(boundary))
    return polygon


def resample(polygon: Points, count: int) -> Points:
    """Points at equal steps along the boundary."""
    closed = np.vstack((polygon, polygon[:1])).astype(np.float64)
    along = np.concatenate(([0], np.cumsum(np.hypot(*np.diff(closed, axis=0).T))))
    steps = np.arange(count) * (along[-1] / count)
    return np.column_stack([np.interp(steps, along, closed[:, axis]) for axis in (0, 1)])


def prepare(polygon: Points, count: int) -> Points:
    """Resampled, lightly smoothed, with one winding, centred and of unit RMS radius: ready to compare."""
    fine = resample(polygon, 4 * count)
    if cv2.contourArea(fine.astype(np.float32), oriented=True) < 0:
        fine = fine[::-1]
    # Smoothing first keeps a ragged edge from taking more than its share of the points.
    wrapped = np.vstack((fine[-6:], fine, fine[:6]))
    points = resample(cv2.GaussianBlur(wrapped, (1, 13), 2.0)[6:-6], count)
    points -= points.mean(axis=0)
    return np.asarray(points / np.sqrt((points**2).sum() / count))
