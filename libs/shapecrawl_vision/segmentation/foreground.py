"""Telling objects from their background: by transparency, or by a plain or gradient backdrop.

Each method gives a mask of the picture's size and says how certain it is, or gives None if the picture
does not suit it. A backdrop is fitted to the rim alone, and must explain more than half of the rim, so
an object may touch the border. Thresholds follow the picture's own contrast, so faint drawings are found.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Mask, Pixels
from shapecrawl_vision.base.numbers import clamp, mean, median, ramp, share
from shapecrawl_vision.base.patches import channel_maximum

# Differences of colour are the largest over the channels, in levels of 255.
_BACKDROP_TOLERANCE = 10
_LEAST_CONTRAST = 9
_CLEAR_CONTRAST = 32
_FAINTEST = 2
_FAINT_SHARE = 0.06
_CLEAR_SHARE = 0.25
_LEAST_SUPPORT = 0.55
_RIM_SAMPLES = 256
_EDGE_HEIGHT = 0.45
_SMEAR_HEIGHT = 0.25
_JPEG_BLOCK = np.ones((21, 21), np.uint8)
_NEAR = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Foreground:
    mask: Mask
    method: str
    certainty: float
    """0 to 1: how well the background fitted the method."""
    steps: Pixels
    """How far the pixels around each place differ from the background."""
    clear_step: float
    visibility: float = 1

    def distinctness(self, x: Floats, y: Floats) -> Floats:
        """How plain the edge is at these places, 0 to 1."""
        return np.asarray(np.minimum(self.steps[y, x] / self.clear_step, 1) * self.visibility)


def by_alpha(alpha: Pixels) -> Foreground | None:
    # The typical opacity: that of the median drop of ink. In a drawing of hairlines it is far below the peak.
    ink = (cv2.calcHist([alpha], [0], None, [256], [0, 256]).ravel() * np.arange(256)).cumsum()
    peak = int(ink.searchsorted(ink[-1] / 2))
    # Under a half, because thin lines have faded in the reduction.
    mask = (alpha > int(_EDGE_HEIGHT * peak)).view(np.uint8)
    if not 0 < cv2.countNonZero(mask) < mask.size:
        return None
    return Foreground(mask, "alpha", 1.0, cv2.dilate(alpha, _NEAR), 0.75 * peak)


def by_backdrop(rgb: Pixels, area: Mask | None = None) -> Foreground | None:
    """What differs, within `area` or the whole, from a plane of colour fitted to its rim."""
    rim = _border(*rgb.shape[:2]) if area is None else _rim(area)
    if rim is None:
        return None
    x, y = rim[:: 1 + len(rim) // _RIM_SAMPLES].T
    plane, misfit = _fit_plane(x, y, rgb[y, x].T.astype(np.float64, order="C"))
    fitting = misfit[misfit <= _BACKDROP_TOLERANCE]
    support = len(fitting) / len(misfit)
    if support < _LEAST_SUPPORT:
        return None

    backdrop = _paint(plane, *rgb.shape[:2])
    contrast = channel_maximum(cv2.absdiff(rgb, backdrop))
    if area is not None:
        contrast *= area
    # A faint drawing is judged against its own strongest ink, as far down as the backdrop's noise allows.
    strongest = float(contrast.max())
    noise = 3 * mean(fitting)
    floor = clamp(_FAINT_SHARE * strongest, _FAINTEST, _LEAST_CONTRAST) + noise
    # JPEG smears colour much farther than brightness, so a mere tint near a strong edge does not count.
    brightness = cv2.absdiff(
        cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.cvtColor(backdrop, cv2.COLOR_RGB2GRAY)
    )
    smear = cv2.convertScaleAbs(cv2.dilate(contrast, _JPEG_BLOCK), alpha=_SMEAR_HEIGHT)
    # Whole numbers, or NumPy would first turn every pixel into a float.
    differs = ((contrast > int(floor)) & ((brightness > int(floor / 2)) | (contrast > smear))).view(np.uint8)
    # Blur and JPEG ringing spread beyond an edge, so near the backdrop cut part of the way up the step.
    step = cv2.dilate(contrast, _NEAR)
    above = (contrast > cv2.convertScaleAbs(step, alpha=_EDGE_HEIGHT)).view(np.uint8)
    mask = cv2.bitwise_and(differs, cv2.bitwise_or(above, cv2.erode(differs, _NEAR)))
    method = "gradient" if np.abs(plane[1:]).max() * max(mask.shape) > _BACKDROP_TOLERANCE else "plain"
    certainty = ramp(support, (_LEAST_SUPPORT, 0.95), (0.3, 0.95))
    clear = clamp(_CLEAR_SHARE * strongest, _LEAST_CONTRAST, _CLEAR_CONTRAST)
    if area is not None:
        # Where the area ends an object is cut off, which is no edge of its own.
        step = step * cv2.erode(area, _NEAR)
    visibility = ramp(strongest, (0, _LEAST_CONTRAST + _CLEAR_CONTRAST), (0.5, 1))
    return Foreground(mask, method, certainty, step, floor + clear, visibility)


def _rim(area: Mask) -> Floats | None:
    rims, _ = cv2.findContours(area, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(rims, key=len)[:, 0] if rims else None


def _border(rows: int, columns: int) -> Floats:
    """The rim of a whole picture, which is quicker to count out than to trace."""
    right, bottom = columns - 1, rows - 1
    along, half = np.arange(max(2 * (right + bottom), 1)), right + bottom
    # Down the left side, along the bottom, and the same way back from the opposite corner.
    x = np.minimum(np.maximum(np.minimum(along - bottom, 2 * half - along), 0), right)
    y = np.minimum(np.maximum(np.minimum(along, half + bottom - along), 0), bottom)
    return np.array((x, y)).T


def _fit_plane(x: Floats, y: Floats, colours: Floats) -> tuple[Floats, Floats]:
    """Colour as `[1, x, y] @ plane`, and each sample's misfit. Objects on the rim must not tilt it.

    `colours` has a row for each channel.
    """
    terms = np.ones((3, len(x)))
    terms[1], terms[2] = x, y

    def misfit(plane: Floats) -> Floats:
        return np.asarray(np.abs(plane.T.dot(terms) - colours).max(axis=0))

    def through(chosen: Floats) -> Floats:
        # By the normal equations, which is several times as quick as NumPy's `lstsq`.
        weighted = terms * chosen
        return np.asarray(cv2.solve(weighted.dot(terms.T), weighted.dot(colours.T), flags=cv2.DECOMP_SVD)[1])

    flat = np.zeros((3, 3))
    flat[0] = [median(channel) for channel in colours]
    flat_misfit = misfit(flat)
    if share(flat_misfit <= 2) > 0.9:
        return flat, flat_misfit
    chosen = np.ones(len(x), bool)
    for _ in range(5):
        tilted = through(chosen)
        errors = misfit(tilted)
        before, chosen = chosen, errors <= max(median(errors), _BACKDROP_TOLERANCE / 2)
        if chosen.tobytes() == before.tobytes():
            break
    fits = (flat, flat_misfit), (tilted, errors)
    return min(fits, key=lambda fit: np.minimum(fit[1], _BACKDROP_TOLERANCE).sum())


def _paint(plane: Floats, rows: int, columns: int) -> Pixels:
    if not np.count_nonzero(plane[1:]):
        row = np.rint(plane[None, :1]).astype(np.uint8).repeat(columns, axis=1)
        return np.asarray(cv2.repeat(row, rows, 1))
    # Each row is the first and so many steps down, which makes them one product.
    first = (plane[0] + np.arange(columns)[:, None] * plane[1]).ravel()
    down = np.array((np.ones(rows), np.arange(rows)), np.float32)
    levels = down.T @ np.array((first, np.tile(plane[2], columns)), np.float32)
    cv2.threshold(levels, 0, 0, cv2.THRESH_TOZERO, levels)
    return cv2.convertScaleAbs(levels).reshape(rows, columns, 3)
