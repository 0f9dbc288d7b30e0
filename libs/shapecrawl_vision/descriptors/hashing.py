"""A DCT hash: the signs of a picture's low frequencies."""

import math

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels
from shapecrawl_vision.base.numbers import unit

SIDE = 48
_BITS = 62
# From the lowest frequency up, without the mean.
_DOWN, _ACROSS = np.array(sorted(np.ndindex(16, 16), key=lambda cell: cell[0] ** 2 + cell[1] ** 2)[1:]).T
# Each bit sums a low frequency and a few higher ones, which tell similar drawings apart.
_BIT = np.arange(len(_DOWN)) % _BITS
# Amplitudes fall with frequency; this gives all the same say.
_WHITENING = np.hypot(_DOWN, _ACROSS)
_FAINTEST = 36.0


def dct_hash(grey: Pixels, aspect: float) -> Floats:
    """62 bits, the aspect ratio, and last how blank the picture is. `grey` is `SIDE` pixels square.

    Bits run smoothly from -1 to 1. In a symmetric drawing many coefficients are zero but for noise,
    and their bare signs would differ from copy to copy.
    """
    coefficients = np.bincount(_BIT, cv2.dct(grey.astype(np.float32))[_DOWN, _ACROSS] * _WHITENING)
    typical = math.sqrt(coefficients.dot(coefficients) / _BITS)
    bits = unit(np.tanh(coefficients / (1.5 * typical + 1e-6)))
    detail = min(1.0, typical / _FAINTEST)
    return unit(np.concatenate((detail * bits, (0.4 * math.tanh(math.log(aspect)), 1 - detail))))
