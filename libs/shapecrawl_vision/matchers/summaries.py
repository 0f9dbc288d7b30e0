"""Matchers that sum an outline up in a few numbers."""

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats
from shapecrawl_vision.matchers.interface import as_points
from shapecrawl_vision.shape_descriptors.features import global_features

_HARMONICS = 16
# The degree of each of Hu's invariants in the normalised moments.
_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])


def global_distances(query: Floats, others: Floats) -> Floats:
    return _from_first(np.array([global_features(as_points(each)) for each in (query, *others)]))


def hu_distances(query: Floats, others: Floats) -> Floats:
    invariants = np.array([cv2.HuMoments(cv2.moments(as_points(each)))[:, 0] for each in (query, *others)])
    # Roots, and not the usual logarithms, which are all noise for a symmetric shape.
    sizes = np.abs(invariants) ** (1 / _DEGREES)
    sizes[:, 1:] /= sizes[:, :1] + 1e-9
    sizes[:, 0] = np.log(sizes[:, 0] + 1e-9)
    return _from_first(sizes)


def fourier_distances(query: Floats, others: Floats) -> Floats:
    magnitudes = np.abs(np.fft.fft(np.vstack((query, others)), norm="forward"))
    return _from_first(np.sqrt(np.hstack((magnitudes[:, 1:_HARMONICS], magnitudes[:, -_HARMONICS:])) + 0.001))


def _from_first(rows: Floats) -> Floats:
    return np.asarray(np.linalg.norm(rows[1:] - rows[0], axis=1))
