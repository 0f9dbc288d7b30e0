"""Viola and Jones's detector, with cascades that ship inside OpenCV. It finds faces seen from the front."""

from importlib.resources import files

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Pixels
from shapecrawl_vision.detectors.interface import Detector, Find
from shapecrawl_vision.detectors.overlaps import best_of_each

_SMALLEST = 24, 24
_LEAST_VOTES = 30
_SURE_VOTES = 120
# For its second look, a candidate is this many pixels wide in a patch of that many.
_FACE, _PATCH = 48, 84
_LEAST_IN_PATCH, _MOST_IN_PATCH = (36, 36), (66, 66)
_TILTS = (-20, -10, 0, 10, 20)


class Haar(Detector):
    """One cascade proposes. Two then vote on each candidate, tilted and mirrored."""

    threshold = 0.5

    def __init__(self) -> None:
        self._cascades = [
            cv2.CascadeClassifier(str(files("cv2") / "data" / f"haarcascade_frontalface_{name}.xml"))
            for name in ("alt2", "alt")
        ]

    def detect(self, rgb: Pixels) -> list[Find]:
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        candidates = self._cascades[0].detectMultiScale(
            grey, scaleFactor=1.1, minNeighbors=1, minSize=_SMALLEST
        )
        return best_of_each(
            [
                Find(x, y, side, side, votes / (votes + _SURE_VOTES))
                for x, y, side, _ in np.asarray(candidates).tolist()
                if (votes := self._votes(grey, (x + side / 2, y + side / 2), side)) >= _LEAST_VOTES
            ]
        )

    def _votes(self, grey: Pixels, centre: tuple[float, float], side: int) -> int:
        around = cv2.getRectSubPix(grey, (3 * side, 3 * side), centre)
        method = cv2.INTER_AREA if side > _FACE else cv2.INTER_CUBIC
        around = cv2.resize(around, (3 * _FACE, 3 * _FACE), interpolation=method)
        middle, votes = 3 * _FACE // 2, 0
        for tilt in _TILTS:
            turn = cv2.getRotationMatrix2D((middle, middle), tilt, 1)
            turn[:, 2] -= middle - _PATCH // 2
            patch = cv2.warpAffine(around, turn, (_PATCH, _PATCH))
            votes += sum(
                len(cascade.detectMultiScale(view, 1.05, 0, minSize=_LEAST_IN_PATCH, maxSize=_MOST_IN_PATCH))
                for cascade in self._cascades
                for view in (patch, cv2.flip(patch, 1))
            )
        return votes
