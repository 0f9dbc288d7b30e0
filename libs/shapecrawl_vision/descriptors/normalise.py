"""Distances as inner products, so that one kind of index serves every descriptor."""

import numpy as np

from shapecrawl_vision.base.arrays import Floats
from shapecrawl_vision.base.numbers import unit


def roots(histogram: Floats) -> Floats:
    """The Euclidean distance of two of these is the histograms' Hellinger distance."""
    return unit(np.sqrt(np.maximum(histogram, 0)))


def lifted(point: Floats) -> Floats:
    """The point on a sphere of one more dimension, where near points stay near and size still counts."""
    return unit(np.concatenate((point, (1.0,))))
