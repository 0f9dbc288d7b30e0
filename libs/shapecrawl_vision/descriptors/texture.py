"""Texture: Gabor and wavelet energies, and Tamura's coarseness, contrast and directionality."""

from functools import cache, lru_cache

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels
from shapecrawl_vision.base.numbers import mean, unit
from shapecrawl_vision.descriptors.normalise import lifted, roots

SIDE = 96
STEP = 16
"""Both sides are multiples of this, so that they can be halved at every level."""
_LEVELS = 4
_CYCLES_A_PIXEL = (0.36, 0.18, 0.09, 0.045)
_ORIENTATIONS = 6
_DIRECTIONS = 12
_STEEPNESS_BINS = 7


def texture(grey: Pixels) -> Floats:
    """The longer side is `SIDE` pixels."""
    levels = grey.astype(np.float32)
    middle, deviation = (float(each.item()) for each in cv2.meanStdDev(levels))
    levels -= middle
    wavelets, coarseness = _wavelets(levels)
    directions, steepness = _gradients(levels)
    blocks = [
        _centred(_gabor_energies(levels)),
        0.7 * _centred(wavelets),
        0.6 * _centred(directions),
        0.6 * roots(coarseness),
        0.8 * roots(steepness),
        0.4 * lifted(np.array([deviation / 50])),
    ]
    return unit(np.concatenate(blocks))


def _centred(histogram: Floats) -> Floats:
    """Less most of what an even histogram has, which every picture would share."""
    vector = roots(histogram)
    return 1.5 * (vector - 0.7 * mean(vector))


def _gabor_energies(levels: Floats) -> Floats:
    """By Parseval's theorem a filter's energy is a weighted sum of the power spectrum: one FFT serves all."""
    rows, columns = levels.shape
    padded = np.zeros((SIDE, SIDE), np.float32)
    padded[:rows, :columns] = levels * _window(rows, columns)
    spectrum = cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[:, : SIDE // 2 + 1]
    bands, fans = _gabor_bank()
    energies: Floats = (bands * np.square(np.abs(spectrum)).ravel()).dot(fans.T)
    return energies.ravel()


@lru_cache(maxsize=16)
def _window(rows: int, columns: int) -> Floats:
    """Without it the picture's own edges would count as stripes."""
    return np.sqrt(np.outer(np.hanning(rows), np.hanning(columns))).astype(np.float32)


@cache
def _gabor_bank() -> tuple[Floats, Floats]:
    """Each filter is a band of frequencies times a fan of directions."""
    across, down = np.meshgrid(np.fft.rfftfreq(SIDE), np.fft.fftfreq(SIDE))
    octave = np.log2(np.hypot(across, down) + 1e-9)
    angle = np.arctan2(down, across)
    # Half the spectrum stands for the whole, except in the column that has no mirror image.
    copies = np.where(across > 0, 2, 1)
    # Natural pictures have more power at low frequencies; the factor evens that out.
    bands = [copies * cycles * np.exp(-3 * (octave - np.log2(cycles)) ** 2) for cycles in _CYCLES_A_PIXEL]
    turns = np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS
    fans = [np.exp(-10 * np.sin(angle - turn) ** 2) for turn in turns]
    rows = (-1, octave.size)
    return np.array(bands, np.float32).reshape(rows), np.array(fans, np.float32).reshape(rows)


def _wavelets(levels: Floats) -> tuple[Floats, Floats]:
    """The energy of each Haar band, and how much of the picture varies most at each scale."""
    energies, strengths = [], []
    size = levels.shape[1] // 2, levels.shape[0] // 2
    for _ in range(_LEVELS):
        sums, differences = levels[::2] + levels[1::2], levels[::2] - levels[1::2]
        left, right = differences[:, ::2], differences[:, 1::2]
        bands = [np.abs(band) for band in (sums[:, ::2] - sums[:, 1::2], left + right, left - right)]
        energies += [cv2.mean(band)[0] ** 2 for band in bands]
        strengths.append(cv2.resize(bands[0] + bands[1], size, interpolation=cv2.INTER_NEAREST))
        levels = (sums[:, ::2] + sums[:, 1::2]) / 4
    stacked = np.array(strengths).reshape(_LEVELS, -1)
    strongest = stacked.max(axis=0)
    chosen = (stacked == strongest) & (strongest > 8)
    return np.array(energies), np.array([np.count_nonzero(scale) for scale in chosen])


def _gradients(levels: Floats) -> tuple[Floats, Floats]:
    """Histograms of the edges' directions and of their steepness, in octaves."""
    across, down = cv2.Scharr(levels, -1, 1, 0, scale=1 / 32), cv2.Scharr(levels, -1, 0, 1, scale=1 / 32)
    steepness, angle = (each.ravel() for each in cv2.cartToPolar(across, down))
    sectors = (angle * (_DIRECTIONS / np.pi) + 0.5).astype(np.intp)
    circle = np.bincount(sectors, steepness, 3 * _DIRECTIONS)
    octaves = np.minimum(np.log2(steepness + 1), _STEEPNESS_BINS - 1).astype(np.intp)
    return circle.reshape(3, -1).sum(axis=0), np.bincount(octaves, minlength=_STEEPNESS_BINS)
