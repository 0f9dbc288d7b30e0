"""Telling objects from their background: by transparency, or by a plain or gradient backdrop.

Each method gives a mask of the picture's size and says how certain it is, or gives None if the picture
does not suit it. A backdrop is fitted to the rim alone, and must explain more than half of the rim, so
an object may touch the border. Thresholds follow the picture's own contrast, so faint drawings are found.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Mask, Pixels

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
    distinctness: Pixels
    """How plainly the pixels around each place differ from the background, 0 to 255."""


def by_alpha(alpha: Pixels) -> Foreground | None:
    # The typical opacity: that of the median drop of ink. In a drawing of hairlines it is far below the peak.
    ink = np.cumsum(cv2.calcHist([alpha], [0], None, [256], [0, 256]).ravel() * np.arange(256))
    peak = int(np.searchsorted(ink, ink[-1] / 2))
    # Under a half, because thin lines have faded in the reduction.
    mask = (alpha > int(_EDGE_HEIGHT * peak)).view(np.uint8)
    if not mask.any() or mask.all():
        return None
    return Foreground(mask, "alpha", 1.0, _distinctness(cv2.dilate(alpha, _NEAR), 0.75 * peak))


def by_backdrop(rgb: Pixels, area: Mask) -> Foreground | None:
    """What differs, within `area`, from a plane of colour fitted to the rim of `area`."""
    rims, _ = cv2.findContours(area, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not rims:
        return None
    rim: Floats = max(rims, key=len)[:, 0]
    rim = rim[:: 1 + len(rim) // _RIM_SAMPLES]
    plane, misfit = _fit_plane(rim, rgb[rim[:, 1], rim[:, 0]].astype(np.float64))
    fitting = misfit[misfit <= _BACKDROP_TOLERANCE]
    support = len(fitting) / len(misfit)
    if support < _LEAST_SUPPORT:
        return None

    backdrop = _paint(plane, *area.shape)
    red, green, blue = cv2.split(cv2.absdiff(rgb, backdrop))
    contrast = cv2.max(cv2.max(red, green), blue) * area
    # A faint drawing is judged against its own strongest ink, as far down as the backdrop's noise allows.
    strongest = float(contrast.max())
    noise = 3 * float(fitting.mean())
    floor = float(np.clip(_FAINT_SHARE * strongest, _FAINTEST, _LEAST_CONTRAST)) + noise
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
    method = "gradient" if np.abs(plane[1:]).max() * max(area.shape) > _BACKDROP_TOLERANCE else "plain"
    certainty = float(np.interp(support, (_LEAST_SUPPORT, 0.95), (0.3, 0.95)))
    clear = float(np.clip(_CLEAR_SHARE * strongest, _LEAST_CONTRAST, _CLEAR_CONTRAST))
    # Where the area ends an object is cut off, which is no edge of its own.
    distinctness = _distinctness(step, floor + clear) * cv2.erode(area, _NEAR)
    visibility = float(np.interp(strongest, (0, _LEAST_CONTRAST + _CLEAR_CONTRAST), (0.5, 1)))
    return Foreground(mask, method, certainty, cv2.convertScaleAbs(distinctness, alpha=visibility))


def _distinctness(step: Pixels, clear: float) -> Pixels:
    return cv2.convertScaleAbs(step, alpha=255 / clear)


def _fit_plane(places: Floats, colours: Floats) -> tuple[Floats, Floats]:
    """Colour as `[1, x, y] @ plane`, and each sample's misfit. Objects on the rim must not tilt it."""
    terms = np.column_stack((np.ones(len(places)), places))

    def misfit(plane: Floats) -> Floats:
        red, green, blue = np.abs(terms @ plane - colours).T
        return np.asarray(np.maximum(np.maximum(red, green), blue))

    def through(chosen: Floats) -> Floats:
        # By the normal equations, which is several times as quick as NumPy's `lstsq`.
        weighted = terms.T * chosen
        return cv2.solve(weighted @ terms, weighted @ colours, flags=cv2.DECOMP_SVD)[1]

    flat = np.vstack((_median(colours), np.zeros((2, 3))))
    flat_misfit = misfit(flat)
    if (flat_misfit <= 2).mean() > 0.9:
        return flat, flat_misfit
    chosen = np.ones(len(places), bool)
    for _ in range(5):
        tilted = through(chosen)
        errors = misfit(tilted)
        before, chosen = chosen, errors <= max(_median(errors), _BACKDROP_TOLERANCE / 2)
        if (chosen == before).all():
            break
    fits = (flat, flat_misfit), (tilted, errors)
    return min(fits, key=lambda fit: np.minimum(fit[1], _BACKDROP_TOLERANCE).sum())


def _median(values: Floats) -> Floats:
    """Along the first axis. On so few values, NumPy's own spends most of its time on checks."""
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2)


def _paint(plane: Floats, rows: int, columns: int) -> Pixels:
    if not plane[1:].any():
        row = np.tile(np.rint(plane[0]).astype(np.uint8), (1, columns, 1))
        return np.asarray(cv2.repeat(row, rows, 1))
    across = (plane[0] + np.arange(columns)[:, None] * plane[1]).astype(np.float32)
    down = (np.arange(rows)[:, None] * plane[2]).astype(np.float32)
    wide = cv2.repeat(across[None], rows, 1)
    return np.asarray(cv2.add(wide, cv2.repeat(down[:, None], 1, columns), dtype=cv2.CV_8U))
