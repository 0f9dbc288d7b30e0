"""YuNet (Wu, Peng and Yu, 2023), a small neural network, from its makers' package."""

import cv2
import yuface

from shapecrawl_vision.base.arrays import Pixels
from shapecrawl_vision.detectors.interface import Detector, Find
from shapecrawl_vision.detectors.overlaps import best_of_each

_LEAST_SCORE = 0.5
# It was trained on faces of up to about 300 pixels, so a portrait needs a second, smaller look.
_SMALL_SIDE = 288


class YuNet(Detector):
    threshold = 0.85
    side = 960

    def detect(self, rgb: Pixels) -> list[Find]:
        bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        finds = _finds(bgr, 1)
        zoom = _SMALL_SIDE / max(bgr.shape)
        if zoom < 1 and min(bgr.shape[:2]) * zoom >= 1:
            finds += _finds(cv2.resize(bgr, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), zoom)
        return best_of_each(finds)


def _finds(bgr: Pixels, zoom: float) -> list[Find]:
    percents, boxes, _ = yuface.detect(bgr, _LEAST_SCORE)
    return [
        Find(x, y, w, h, percent / 100)
        for (x, y, w, h), percent in zip((boxes / zoom).tolist(), percents.tolist(), strict=True)
    ]
