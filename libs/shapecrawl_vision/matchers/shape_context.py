"""Shape context: where the other points lie, seen from each point along its tangent."""

import numpy as np

from shapecrawl_vision.base.arrays import Floats
from shapecrawl_vision.matchers.alignment import aligned, warped_distances
from shapecrawl_vision.matchers.interface import mirrored, tangents

_RING_EDGES = (0.25, 0.5, 1, 2)
_SECTORS = 12
_HARMONICS = 5
_BINS = (len(_RING_EDGES) + 1) * _SECTORS


def distances(query: Floats, others: Floats) -> Floats:
    """Points are paired in their order along the outline, and histograms compared by Hellinger's distance."""
    return warped_distances(*aligned(_contexts(np.stack((query, mirrored(query)))), _contexts(others)), 4)


def spectra(outlines: Floats) -> Floats:
    """One vector for each outline: how each bin varies along it. No alignment is needed to compare them."""
    contexts = _contexts(outlines)
    viewpoints = contexts.shape[1]
    waves = np.fft.fft(np.eye(viewpoints, dtype=np.float32), norm="forward")[:_HARMONICS]
    sizes = np.hypot(waves.real @ contexts, waves.imag @ contexts).reshape(len(outlines), -1, _SECTORS)
    mirror = (_SECTORS // 2 - np.arange(_SECTORS)) % _SECTORS
    return np.asarray(np.sqrt(sizes + sizes[..., mirror]).reshape(len(outlines), -1))


def _contexts(outlines: Floats) -> Floats:
    seen = (outlines[:, None] - outlines[:, ::2, None]) * tangents(outlines).conj()[:, ::2, None]
    count, viewpoints, points = seen.shape
    radii = np.abs(seen)
    # Sectors are centred on the tangent, or a straight side would fall into two by chance.
    bins = (np.angle(seen) * (_SECTORS / 2 / np.pi) + (_SECTORS + 0.5)).astype(np.uint8) % _SECTORS
    for edge in _RING_EDGES:
        bins += (radii > edge) * np.uint8(_SECTORS)
    # A point has no direction from itself.
    bins[:, np.arange(viewpoints), 2 * np.arange(viewpoints)] = _SECTORS // 4
    slots = bins + _BINS * np.arange(count * viewpoints).reshape(count, viewpoints, 1)
    counts = np.bincount(slots.ravel(), minlength=count * viewpoints * _BINS).reshape(
        count, viewpoints, _BINS
    )
    return np.asarray(np.sqrt(counts.astype(np.float32) / points))
