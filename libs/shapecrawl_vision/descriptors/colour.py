"""Colour: an HSV histogram, its coherence, moments in Lab and a coarse layout."""

from functools import cache

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels
from shapecrawl_vision.descriptors.normalise import lifted, unit

SIDE = 48
_LEVELS = 16
# In degrees, and closer together where the eye tells more apart.
_HUES = (0, 28, 56, 95, 140, 185, 215, 245, 285, 325)
_GREYS = 4
_BACKGROUND_SHARE = 0.06
_SCATTERED_WEIGHT = 0.35
_LAB_MIDDLE = np.array([140, 128, 128], np.float32)
_LAB_SPREAD = np.array([140, 60, 60], np.float32)


def colour(rgb: Pixels) -> Floats:
    """`rgb` is `SIDE` pixels square."""
    weights = _weights(rgb)
    lab = (cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32) - _LAB_MIDDLE) / _LAB_SPREAD
    return unit(np.concatenate([_histogram(rgb, weights), 0.6 * lifted(_moments_and_layout(lab, weights))]))


def _weights(rgb: Pixels) -> Floats:
    """They sum to 1. A plain background counts little, or all drawings on white would be alike."""
    border = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    background = np.sort(border, axis=0)[len(border) // 2].astype(np.float32)
    away = np.clip(np.abs(rgb - background) @ np.full(3, 1 / 90, np.float32) - 0.1, 0, 1)
    plain = 1 - np.concatenate([away[0], away[-1], away[:, 0], away[:, -1]]).mean()
    least = min(1.0, _BACKGROUND_SHARE * (away.sum() + 1) / ((1 - away).sum() + 1))
    floor = np.interp(plain, (0.4, 0.8), (1, least))
    weights: Floats = away + (1 - away) * floor
    return weights / float(weights.sum())


def _histogram(rgb: Pixels, weights: Floats) -> Floats:
    """Roots of each bin's share, then of the scattered share of each hue and of grey."""
    cells = (rgb // (256 // _LEVELS)).reshape(-1, 3).astype(np.intp) @ [_LEVELS**2, _LEVELS, 1]
    spread = cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    scattered = np.clip(spread @ np.full(3, 1 / 200, np.float32) - 0.2, 0, 1)
    counts = [np.bincount(cells, each.ravel(), _LEVELS**3) for each in (weights, weights * scattered)]
    used = np.flatnonzero(counts[0] > 0)
    everywhere, at_edges = np.array([one[used] for one in counts], np.float32) @ _memberships().take(used, 0)
    by_hue = np.append(at_edges[:-_GREYS].reshape(3, -1).sum(axis=0), at_edges[-_GREYS:].sum())
    return unit(np.concatenate([np.sqrt(everywhere), _SCATTERED_WEIGHT * np.sqrt(by_hue)]))


def _moments_and_layout(lab: Floats, weights: Floats) -> Floats:
    pixels, shares = lab.reshape(-1, 3), weights.ravel().astype(np.float32)
    mean = shares @ pixels
    deviation = np.sqrt(np.maximum(shares @ pixels**2 - mean**2, 0))
    quarters = cv2.resize(lab, (2, 2), interpolation=cv2.INTER_AREA)
    return np.concatenate([mean, deviation, 0.3 * quarters.ravel()])


@cache
def _memberships() -> Floats:
    """For each cell of the RGB cube, its share in each bin: dark, pale and vivid hues, then greys.

    A colour is split between neighbouring bins, which does the work of a quadratic-form distance.
    """
    cube = np.indices((_LEVELS,) * 3).reshape(3, 1, -1).T.astype(np.float32) / (_LEVELS - 1)
    hue, saturation, value = cv2.cvtColor(np.ascontiguousarray(cube), cv2.COLOR_RGB2HSV).reshape(-1, 3).T
    hues = np.array([np.interp(hue, _HUES, one, period=360) for one in np.eye(len(_HUES))])
    greys = np.array([np.interp(value, np.linspace(0, 1, _GREYS), one) for one in np.eye(_GREYS)])
    coloured = np.interp(saturation * value, (0.07, 0.25), (0, 1))
    dark = np.interp(value, (0.4, 0.85), (1, 0))
    pale = (1 - dark) * np.interp(saturation, (0.3, 0.8), (1, 0))
    tones = [hues * coloured * tone for tone in (dark, pale, 1 - dark - pale)]
    return np.concatenate([*tones, greys * (1 - coloured)]).T.clip(0).astype(np.float32, order="C")
