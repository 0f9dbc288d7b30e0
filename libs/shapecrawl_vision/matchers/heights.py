"""Height functions: how far the rest of the outline lies above each point's tangent."""

from functools import cache

import numpy as np

from shapecrawl_vision.arrays import Floats
from shapecrawl_vision.matchers.alignment import aligned, warped_distances
from shapecrawl_vision.matchers.interface import POINTS, mirrored, tangents

_BINS = 19
_BIN = (POINTS - 1) // _BINS
_AHEAD = (np.arange(POINTS)[:, None] + 1 + _BIN * np.arange(_BINS)) % POINTS
_BAND = 6
_HARMONICS = 10
_STARTS = 32


def heights(outlines: Floats) -> Floats:
    """As outlines x points x bins, each bin over its largest value."""
    means = np.mean([np.roll(outlines, -step, axis=1) for step in range(_BIN)], axis=0)
    above = ((means[:, _AHEAD] - outlines[..., None]) * tangents(outlines).conj()[..., None]).imag
    return np.asarray(above / (np.abs(above).max(axis=1, keepdims=True) + 0.02))


def distances(query: Floats, others: Floats) -> Floats:
    ways = heights(np.stack((query, mirrored(query))))
    return warped_distances(*aligned(ways, heights(others)), _BAND) / _BINS**0.5


def rough_distances(outlines: Floats) -> Floats:
    """Between all pairs: low harmonics only and no warping, which makes it a few matrix products."""
    spectra = (_transform() @ heights(outlines)).transpose(1, 0, 2)
    count = len(outlines)
    # A mirror image has the points and the bins in reverse order.
    both = np.concatenate((spectra.conj(), spectra[..., ::-1]), axis=1)
    products = (spectra @ both.transpose(0, 2, 1)).reshape(_HARMONICS, -1)
    turns = np.exp(2j * np.pi / _STARTS * np.outer(np.arange(_STARTS), np.arange(_HARMONICS)))
    waves = np.hstack((turns.real, -turns.imag)).astype(np.float32)
    best = (
        (waves @ np.vstack((products.real, products.imag))).max(axis=0).reshape(count, 2, count).max(axis=1)
    )
    squares = (np.abs(spectra) ** 2).sum(axis=(0, 2))
    return np.asarray(np.sqrt(np.maximum(squares + squares[:, None] - 2 * best, 0) / _BINS))


@cache
def _transform() -> Floats:
    rows = np.fft.fft(np.eye(POINTS))[:_HARMONICS] / POINTS
    rows[1:] *= 2**0.5
    return rows.astype(np.complex64)
