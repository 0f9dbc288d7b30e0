"""How likely each place in a photograph is to be its subject, taking the border for background."""

import math

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels
from shapecrawl_vision.base.patches import shrunk

# Of the cues, and of the map.
_SIDES, _ROUGH_SIDES = (72, 112), (40, 80)
_BORDER_SHARE = 1 / 12
_BINS = (16, 43, 43)
# What each level of each channel adds to the number of a colour's bin.
_BIN_PARTS = (np.arange(256)[:, None, None] // (16, 6, 6) * (43 * 43, 43, 1)).astype(np.uint16)
_ONES = np.ones(3, np.float32)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def subject_chances(rgb: Pixels, *, rough: bool) -> Floats:
    """0 to 1, at a reduced size. A rough map is enough for a cut to start from."""
    cue_side, map_side = _ROUGH_SIDES if rough else _SIDES
    lab = cv2.cvtColor(_fitted(rgb, map_side), cv2.COLOR_RGB2Lab)
    coarse = _fitted(lab, cue_side)
    cues = sum(_scaled(cue(coarse)) for cue in (_barrier_distance, _border_contrast, _rarity_on_border))
    saliency = cv2.GaussianBlur(cues * _centrality(*coarse.shape[:2]), (3, 3), 0)
    levels = cv2.resize((_scaled(saliency) * 255).astype(np.uint8), lab.shape[1::-1])
    threshold = max(1.0, cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0])
    return _spread_by_colour(_bins(lab), 3 * (levels.astype(np.float32) / threshold - 1))


def _fitted(pixels: Pixels, side: int) -> Pixels:
    rows, columns = (max(8, round(length * side / max(pixels.shape[:2]))) for length in pixels.shape[:2])
    return shrunk(pixels, (columns, rows))


def _barrier_distance(lab: Pixels) -> Floats:
    """The lowest peak less the highest trough on paths to the border: at most the minimum barrier."""
    # Troughs are the negative's peaks. It lies below the picture, and no path crosses their borders.
    heights, rows = np.concatenate((lab, ~lab)), len(lab)
    peaks = heights.copy()
    peaks[1 : rows - 1, 1:-1] = peaks[rows + 1 : -1, 1:-1] = 255
    for _ in range(max(lab.shape) * 2 // 3):
        peaks = np.maximum(cv2.erode(peaks, _CROSS), heights)
    return _channel_sum(cv2.subtract(peaks[:rows], ~peaks[rows:]))


def _channel_sum(pixels: Pixels) -> Floats:
    return np.asarray(pixels.reshape(-1, 3).dot(_ONES)).reshape(pixels.shape[:2])


def _border_contrast(lab: Pixels) -> Floats:
    """Mahalanobis distance from each side's colours, less the largest, since one side may be unlike."""
    colours, width = lab.astype(np.float32), _border_width(lab)
    distances = []
    for side in (colours[:width], colours[-width:], colours[:, :width], colours[:, -width:]):
        samples = side.reshape(-1, 3)
        scatter, mean = cv2.calcCovarMatrix(samples, None, cv2.COVAR_NORMAL | cv2.COVAR_ROWS)  # type: ignore[call-overload]
        _, variances, axes = cv2.eigen(scatter / (len(samples) - 1))
        whitening = axes / np.sqrt(variances + 4)
        whitened = cv2.transform(colours, np.concatenate((whitening, -whitening.dot(mean.T)), axis=1))
        distances.append(_scaled(np.sqrt(_channel_sum(whitened * whitened))))
    stacked = np.array(distances)
    return np.asarray(stacked.sum(axis=0) - stacked.max(axis=0))


def _rarity_on_border(lab: Pixels) -> Floats:
    bins, width = _bins(lab), _border_width(lab)
    inner = np.zeros(bins.shape, np.float32)
    inner[width:-width, width:-width] = 1
    inside, outside = _density(bins, inner), _density(bins, 1 - inner)
    return np.asarray(((inside - outside) / (inside + outside)).clip(0))


def _spread_by_colour(bins: Pixels, log_odds: Floats) -> Floats:
    """A colour that is mostly salient counts for the subject wherever it is."""
    chances = _logistic(log_odds)
    for _ in range(2):
        evidence = np.log(_density(bins, chances) / _density(bins, 1 - chances)).clip(-4, 4)
        chances = _logistic(cv2.GaussianBlur(evidence + log_odds - 0.5, (7, 7), 1.1))
    return chances


def _bins(lab: Pixels) -> Pixels:
    lightness, red, yellow = cv2.split(cv2.LUT(lab, _BIN_PARTS))
    return np.asarray((lightness + red + yellow).astype(np.intp))


def _density(bins: Pixels, weights: Floats) -> Floats:
    """How common each place's colour is among the weighted places."""
    counts = np.bincount(bins.ravel(), weights.ravel(), math.prod(_BINS)).astype(np.float32)
    smooth = cv2.GaussianBlur(counts.reshape(_BINS), (3, 3), 0.6).ravel()
    return np.asarray(smooth.take(bins) / (weights.sum() + 1e-6) + 1e-5)


def _centrality(rows: int, columns: int) -> Floats:
    down, across = (np.linspace(-1, 1, count, dtype=np.float32) for count in (rows, columns))
    return np.asarray(1 - np.hypot(down[:, None], across) / 1.42)


def _border_width(lab: Pixels) -> int:
    return max(2, int(min(lab.shape[:2]) * _BORDER_SHARE))


def _scaled(values: Floats) -> Floats:
    return np.asarray(values / (values.max() + 1e-6))


def _logistic(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
