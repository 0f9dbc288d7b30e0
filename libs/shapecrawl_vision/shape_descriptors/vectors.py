"""A shape as one unit vector. The cosine of two says how alike the shapes are.

The first `OUTLINE_DIMENSIONS` describe the outer outline and can be compared alone. The rest describe
the holes and regions inside it, and weigh more the less the outline says, as for cards and discs.
"""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from shapecrawl_schemas.images import Descriptor
from shapecrawl_vision.base.arrays import Floats, Pixels, Points
from shapecrawl_vision.base.numbers import ramp, unit
from shapecrawl_vision.shape_descriptors.features import interior_features, outline_features

VERSION = 1
"""Raise it with any change to the features, the weights or the projection."""
DIMENSIONS = 64
OUTLINE_DIMENSIONS = 44
PROJECTION_FILE = "projection.npz"

_SOLIDITY = (0.8, 0.97)
_INTERIOR_WEIGHT = (0.25, 0.4)


def shape_vector(polygon: Points, rgb: Pixels | None = None) -> Descriptor:
    """The vector of a polygon that has some length, with what `rgb` shows inside it if given."""
    projection = _projection()
    outline = (np.concatenate(outline_features(polygon)) - projection["mean"]) @ projection["outline"]
    # Without a constant, shapes near the mean would point every way once normalised.
    vector = np.zeros(DIMENSIONS)
    vector[:OUTLINE_DIMENSIONS] = unit(np.concatenate((outline, (1.0,))))
    if rgb is not None:
        solidity = cv2.contourArea(polygon) / max(cv2.contourArea(cv2.convexHull(polygon)), 1e-9)
        weight = ramp(solidity, _SOLIDITY, _INTERIOR_WEIGHT)
        vector[OUTLINE_DIMENSIONS:] = weight * interior_features(polygon, rgb) @ projection["interior"]
    return Descriptor(version=VERSION, values=unit(vector).round(4).tolist())


@cache
def _projection() -> dict[str, Floats]:
    """Written by scripts/fit_projection.py, from generated shapes only."""
    with (
        files("shapecrawl_vision.shape_descriptors").joinpath(PROJECTION_FILE).open("rb") as file,
        np.load(file) as arrays,
    ):
        return {name: arrays[name].astype(np.float64) for name in arrays.files}
