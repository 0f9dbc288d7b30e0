"""One find for each thing that was found."""

import cv2

from shapecrawl_vision.detectors.interface import Find

_SAME = 0.3


def best_of_each(finds: list[Find]) -> list[Find]:
    best = cv2.dnn.NMSBoxes([find[:4] for find in finds], [find.score for find in finds], 0, _SAME)
    return [finds[number] for number in best]
