"""Colour: an HSV histogram, its coherence, moments in Lab and a coarse layout."""

from functools import cache

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels
from shapecrawl_vision.base.numbers import mean, ramp, unit
from shapecrawl_vision.descriptors.normalise import lifted

SIDE = 48
_LEVELS = 16
# In degrees, and closer together where the eye tells more apart.
_HUES = (0, 28, 56, 95, 140, 185, 215, 245, 285, 325)
_GREYS = 4
_BACKGROUND_SHARE = 0.06
_SCATTERED_WEIGHT = 0.35
# Each level of each channel in Lab, from the channel's middle and in its usual spread.
_LAB = ((np.arange(256)[:, None, None] - (140, 128, 128)) / (140, 60, 60)).astype(np.float32)
_PLACES = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
_BORDER = np.concatenate([_PLACES[0], _PLACES[-1], _PLACES[:, 0], _PLACES[:, -1]])
_AWAY, _SCATTERED = np.full(3, 1 / 90, np.float32), np.full(3, 1 / 200, np.float32)
_CELL = np.array([_LEVELS**2, _LEVELS, 1], np.float32)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def colour(rgb: Pixels) -> Floats:
    """`rgb` is `SIDE` pixels square."""
    weights = _weights(rgb)
    lab = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), _LAB)
    return unit(np.concatenate([_histogram(rgb, weights), 0.6 * lifted(_moments_and_layout(lab, weights))]))


def _weights(rgb: Pixels) -> Floats:
    """One for each pixel. A plain background counts little, or all drawings on white would be alike."""
    border = rgb.reshape(-1, 3).take(_BORDER, axis=0)
    border.sort(axis=0, kind="stable")
    background = cv2.repeat(border[None, None, len(border) // 2], SIDE, SIDE)
    away = _within_one(cv2.absdiff(rgb, background).reshape(-1, 3).dot(_AWAY) - 0.1)
    plain, subject = 1 - mean(away.take(_BORDER)), float(away.sum())
    least = min(1.0, _BACKGROUND_SHARE * (subject + 1) / (away.size - subject + 1))
    floor = ramp(plain, (0.4, 0.8), (1, least))
    weights: Floats = away * (1 - floor) + floor
    return weights / float(weights.sum())


def _within_one(values: Floats) -> Floats:
    return np.asarray(np.minimum(np.maximum(values, 0), 1))


def _histogram(rgb: Pixels, weights: Floats) -> Floats:
    """Roots of each bin's share, then of the scattered share of each hue and of grey."""
    cells = (rgb // (256 // _LEVELS)).reshape(-1, 3).dot(_CELL).astype(np.intp)
    spread = cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    scattered = _within_one(spread.reshape(-1, 3).dot(_SCATTERED) - 0.2)
    memberships = _memberships().take(cells, axis=0)
    everywhere, at_edges = weights.dot(memberships), (weights * scattered).dot(memberships)
    by_hue = np.concatenate((at_edges[:-_GREYS].reshape(3, -1).sum(axis=0), [at_edges[-_GREYS:].sum()]))
    return unit(np.concatenate([np.sqrt(everywhere), _SCATTERED_WEIGHT * np.sqrt(by_hue)]))


def _moments_and_layout(lab: Floats, weights: Floats) -> Floats:
    pixels = lab.reshape(-1, 3)
    middle = weights.dot(pixels)
    deviation = np.sqrt(np.maximum(weights.dot(pixels * pixels) - middle * middle, 0))
    quarters = cv2.resize(lab, (2, 2), interpolation=cv2.INTER_AREA)
    return np.concatenate([middle, deviation, 0.3 * quarters.ravel()])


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
