"""Where a picture's edges lie around their centre, whatever its turn, mirroring, size and colours.

It needs no outline, so it still knows a drawing whose hairlines or gaps were traced another way.
"""

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels

_RINGS, _HARMONICS = 8, 8
_FRAMING_SIDE, _SIDE, _ANGLES, _SAMPLES_A_RING = 96, 64, 96, 4
_REACH = 1.6
"""Times the edges' RMS distance from their centre."""
# Gradients that count as half an edge: as a share of the steepest, and in Sobel's units.
_HALF_FRAMING_EDGE, _LEAST_EDGE, _HALF_EDGE = 0.15, 8, 80


def pattern(pixels: Pixels) -> Floats:
    """A unit vector, for a picture with three channels."""
    slopes = _slopes(_framed(pixels)) ** 2
    polar = cv2.warpPolar(
        slopes / (slopes + _HALF_EDGE**2),
        (_RINGS * _SAMPLES_A_RING, _ANGLES),
        ((_SIDE - 1) / 2,) * 2,
        _SIDE / 2,
        cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS,
    )
    spectra = np.abs(np.fft.rfft(polar, axis=0))[:_HARMONICS] / _ANGLES
    rings = spectra.reshape(_HARMONICS, _RINGS, _SAMPLES_A_RING).mean(axis=2).ravel()
    vector = np.sqrt(rings + 0.002) - np.sqrt(0.002) + 1e-6
    return np.asarray(vector / np.linalg.norm(vector))


def _framed(pixels: Pixels) -> Pixels:
    """The square around the edges."""
    extent = np.array(pixels.shape[1::-1])
    size = np.maximum(np.rint(extent * _FRAMING_SIDE / extent.max()), 1).astype(int)
    slopes = _slopes(cv2.resize(pixels, size.tolist(), interpolation=cv2.INTER_AREA))
    powers = np.square(np.square(slopes / max(float(slopes.max()) * _HALF_FRAMING_EDGE, _LEAST_EDGE)))
    # Empty columns change no moment. Without them, OpenCV takes two columns for a list of points.
    moments = cv2.moments(np.pad(powers / (powers + 1) + np.float32(1e-9), ((0, 0), (0, 2))))
    centre = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) * extent / size
    spread = max(np.sqrt((moments["mu20"] + moments["mu02"]) / moments["m00"]), 1)
    zoom = _SIDE / 2 / (_REACH * spread * extent.max() / _FRAMING_SIDE)
    # Sampled finer and then averaged, so that thin lines are not missed.
    fine = int(np.clip(np.ceil(1 / zoom), 1, 3))
    shift = fine * (_SIDE / 2 - (centre - 0.5) * zoom) - 0.5
    transform = np.column_stack((np.eye(2) * zoom * fine, shift))
    patch = cv2.warpAffine(pixels, transform, (_SIDE * fine,) * 2, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(patch, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _slopes(pixels: Pixels) -> Floats:
    smooth = cv2.GaussianBlur(pixels, (5, 5), 0.8)
    slopes = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    return np.asarray(np.maximum(np.maximum(slopes[..., 0], slopes[..., 1]), slopes[..., 2]))
