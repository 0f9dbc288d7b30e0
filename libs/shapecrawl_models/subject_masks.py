"""From the head's coarse scores to a mask with a true edge, by GrabCut or by SAM."""

from collections.abc import Callable

import cv2
import numpy as np

from shapecrawl_models.subject_head import GRID, levels
from shapecrawl_vision.base.arrays import Floats, Mask, Pixels
from shapecrawl_vision.segmentation.grabcut import cut_by_labels, main_parts
from shapecrawl_vision.segmentation.outlines import MAX_OBJECTS

_SHARE_OF_LARGEST = 0.15
_CUT_PIXELS = 60_000
# GrabCut knows only colours, so it may move the edge by no more than this many patches.
_BAND = 0.75
# A mask of SAM's that is less like its piece than this is of something else.
_LEAST_OVERLAP = 0.4


def coarse_mask(scored: Floats, rgb: Pixels) -> Mask:
    smooth = cv2.resize(scored, rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return main_parts((smooth > np.mean(levels(scored))).view(np.uint8), _SHARE_OF_LARGEST)


def by_grab_cut(coarse: Mask, rgb: Pixels) -> Mask:
    zoom = min(1.0, (_CUT_PIXELS / coarse.size) ** 0.5)
    inside = cv2.resize(coarse, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT)
    if inside.all() or not inside.any():
        return coarse
    band = _BAND * inside.size**0.5 / GRID
    depth, distance = (cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (inside, 1 - inside))
    labels = np.where(inside, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[distance > band] = cv2.GC_BGD
    # The cut favours short boundaries, and would drop a slender subject whose core was not held.
    labels[depth > min(band, 0.7 * float(depth.max()))] = cv2.GC_FGD
    return main_parts(cut_by_labels(rgb, labels), _SHARE_OF_LARGEST)


def by_sam(coarse: Mask, propose: Callable[[Floats], Floats], least_overlap: float = _LEAST_OVERLAP) -> Mask:
    """For each piece, the most like it of the masks that SAM proposes for its box."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(coarse)
    largest = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:MAX_OBJECTS]
    corners, size = stats[largest, :2], coarse.shape[::-1]
    boxes = np.hstack((corners, corners + stats[largest, 2:4])) / np.tile(size, 2)
    found = np.zeros_like(coarse)
    for label, proposals in zip(largest, propose(boxes), strict=True):
        piece = (labels == label).view(np.uint8)
        masks = [(cv2.resize(log_odds, size) > 0).view(np.uint8) for log_odds in proposals]
        likest = max(masks, key=lambda mask: overlap(mask, piece))
        found |= likest if overlap(likest, piece) >= least_overlap else piece
    return main_parts(found, _SHARE_OF_LARGEST)


def overlap(one: Mask, other: Mask) -> float:
    """Intersection over union."""
    return int(np.count_nonzero(one & other)) / max(1, int(np.count_nonzero(one | other)))
