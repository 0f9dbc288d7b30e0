"""Curvature scale space: where each concavity lies, and how much smoothing it outlasts."""

import numpy as np

from shapecrawl_vision.base.arrays import Floats
from shapecrawl_vision.matchers.interface import POINTS
from shapecrawl_vision.matchers.summaries import global_distances

_SIGMAS = np.geomspace(1, 16, 20)
_PEAKS = 8
# Straight sides bend either way by chance.
_LEAST_BEND = 0.1


def distances(query: Floats, others: Floats) -> Floats:
    """Peaks against peaks. Convex shapes have none, so global features count too, as in MPEG-7's form."""
    places, sizes = _peaks(np.vstack((query, others)))
    # Either of the query's two highest peaks is laid on either of the other's, in both directions.
    ours = places[0] - places[0, :2, None]
    theirs = places[1:, None] - places[1:, :2, None]
    gaps = np.vstack((ours, -ours))[None, :, None, :, None] - theirs[:, None, :, None, :]
    our_sizes, their_sizes = sizes[0, :, None], sizes[1:, None, None, None, :]
    apart = np.minimum(np.abs((gaps + 0.5) % 1 - 0.5) * 6, 1)
    costs = np.abs(our_sizes - their_sizes) + apart * np.minimum(our_sizes, their_sizes)
    unmatched = np.minimum(costs.min(axis=4), sizes[0]) + np.minimum(
        costs.min(axis=3), their_sizes[..., 0, :]
    )
    return np.asarray(unmatched.sum(axis=3).min(axis=(1, 2)) / 6 + global_distances(query, others))


def _peaks(outlines: Floats) -> tuple[Floats, Floats]:
    """Places and heights, each 0 to 1, the highest first."""
    waves = 2j * np.pi * np.fft.fftfreq(POINTS)
    slopes = (waves * np.exp((waves**2).real * _SIGMAS[:, None] ** 2 / 2)).astype(np.complex64)
    spectra = np.fft.fft(outlines)[:, None] * slopes
    speed, change = np.fft.ifft(spectra), np.fft.ifft(spectra * waves.astype(np.complex64))
    concave = (speed.conj() * change).imag < -_LEAST_BEND * np.abs(speed) ** 3
    lasts = (concave * _SIGMAS[:, None]).max(axis=1) / _SIGMAS[-1]
    places, sizes = np.zeros((2, len(outlines), _PEAKS))
    steps = np.arange(POINTS)
    for peak in range(_PEAKS):
        sizes[:, peak] = lasts.max(axis=1)
        offsets = (steps - lasts.argmax(axis=1)[:, None] + POINTS // 2) % POINTS - POINTS // 2
        reach = 3 + sizes[:, peak, None] * 8
        crest = (np.abs(offsets) <= reach) & (lasts == sizes[:, peak, None])
        middle = (offsets * crest).sum(axis=1) / crest.sum(axis=1)
        places[:, peak] = (lasts.argmax(axis=1) + middle) / POINTS
        lasts[np.abs(offsets - middle[:, None]) <= reach] = 0
    return places, sizes
