"""The linear head that tells, from DINOv2's patches, where a photograph's subject is.

`scripts/teach_subject_head.py` makes its weights.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shapecrawl_vision.base.arrays import Floats

GRID = 24
"""Patches along each side."""
WEIGHTS = Path(__file__).with_name("subject_head.npy")
# In cosines: how much less alike a patch must be to count for 1/e as much.
_LIKENESS_SCALE = 0.1
_ACROSS, _DOWN = np.meshgrid(*[np.linspace(-1, 1, GRID)] * 2)
_OFF_CENTRE = np.hypot(_ACROSS, _DOWN).ravel()
_ON_BORDER = (np.maximum(abs(_ACROSS), abs(_DOWN)) == 1).ravel()


class Patches(NamedTuple):
    """A row for each patch."""

    vectors: Floats
    attention: Floats
    """What each head of the last layer pays it, from the class token."""

    @property
    def units(self) -> Floats:
        return np.asarray(self.vectors / np.linalg.norm(self.vectors, axis=1, keepdims=True))


@functools.cache
def taught_weights() -> Floats:
    return np.asarray(np.load(WEIGHTS))


def features(patches: Patches) -> Floats:
    units = patches.units
    like_border = units @ units[_ON_BORDER].T
    # Scaled to about the spread of the others, since the ridge penalises all alike.
    attention = np.log(patches.attention * GRID**2 + 1e-3) / 10
    return np.column_stack((units, attention, like_border.mean(axis=1), _OFF_CENTRE, np.ones(GRID**2)))


def scores(patches: Patches, weights: Floats) -> Floats:
    """A square of about 0 for the background and 1 for the subject, averaged once over like patches."""
    units = patches.units
    likeness = np.exp((units @ units.T - 1) / _LIKENESS_SCALE)
    spread = likeness @ (features(patches) @ weights) / likeness.sum(axis=1)
    return np.asarray(spread.reshape(GRID, GRID), np.float32)


def levels(scored: Floats) -> tuple[float, float]:
    """The scores of this photograph's background and of its subject, which may be only a few patches."""
    low, high = np.percentile(scored, (20, 99.5))
    return float(low), float(high)
