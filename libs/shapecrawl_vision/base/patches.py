"""Small copies of a picture or of a part, and the edges in them."""

import math

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels


def shrunk(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Nearly the mean of each area, in half the time of the exact mean."""
    doubled = cv2.resize(pixels, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(doubled, size, interpolation=cv2.INTER_AREA)


def patch_around(pixels: Pixels, centre: tuple[float, float], zoom: float, side: int, finest: int) -> Pixels:
    """A square, sampled up to `finest` times as finely and then averaged, so that no thin line is missed."""
    fine = min(math.ceil(1 / zoom), finest)
    across, down = (fine * (side / 2 - (place - 0.5) * zoom) - 0.5 for place in centre)
    # Beyond the picture its border is repeated, which is far cheaper once the samples are averaged.
    left, right = _covered(across / fine, zoom * pixels.shape[1], side)
    top, bottom = _covered(down / fine, zoom * pixels.shape[0], side)
    transform = np.array([(zoom * fine, 0, across - fine * left), (0, zoom * fine, down - fine * top)])
    columns, rows = right - left, bottom - top
    samples = cv2.warpAffine(
        pixels, transform, (fine * columns, fine * rows), borderMode=cv2.BORDER_REPLICATE
    )
    means = cv2.resize(samples, (columns, rows), interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(means, top, side - bottom, left, side - right, cv2.BORDER_REPLICATE)


def _covered(start: float, length: float, side: int) -> tuple[int, int]:
    """The places along a side that a stretch covers, and one more at each end."""
    first = min(max(math.floor(start) - 1, 0), side - 1)
    return first, max(min(math.ceil(start + length) + 1, side), first + 1)


def squared_slopes(rgb: Pixels) -> Floats:
    """The square of the steepest channel's gradient, in Sobel's units."""
    smooth = cv2.GaussianBlur(rgb, (5, 5), 0.8)
    across, down = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    return channel_maximum(np.square(across, out=across) + np.square(down, out=down))


def channel_maximum(channels: Floats) -> Floats:
    red, green, blue = cv2.split(channels)
    return cv2.max(cv2.max(red, green), blue)
