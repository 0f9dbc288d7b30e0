"""A DCT hash: the signs of a picture's lowest frequencies."""

import math

import cv2
import numpy as np

from shapecrawl_vision.arrays import Floats, Pixels
from shapecrawl_vision.look.embedding import unit

SIDE = 32
_DOWN, _ACROSS = (axis.ravel()[1:-1] for axis in np.indices((8, 8)))
# Amplitudes fall with frequency; this gives every bit the same say.
_WHITENING = np.hypot(_DOWN, _ACROSS)
_FAINTEST = 12.0


def dct_hash(grey: Pixels, aspect: float) -> Floats:
    """62 bits, the aspect ratio, and last how blank the picture is. `grey` is `SIDE` pixels square.

    Bits run smoothly from -1 to 1. In a symmetric drawing half the coefficients are zero but for noise,
    and their bare signs would differ from copy to copy.
    """
    coefficients = cv2.dct(grey.astype(np.float32))[_DOWN, _ACROSS] * _WHITENING
    typical = math.sqrt(float(np.mean(coefficients**2)))
    bits = unit(np.tanh(coefficients / (1.5 * typical + 1e-6)))
    detail = min(1.0, typical / _FAINTEST)
    return unit(np.append(detail * bits, [0.4 * math.tanh(math.log(aspect)), 1 - detail]))
