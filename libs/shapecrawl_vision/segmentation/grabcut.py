"""A photograph's subject: found by saliency and, unless told to be fast, refined by GrabCut."""

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Mask, Pixels
from shapecrawl_vision.base.numbers import ramp, share
from shapecrawl_vision.segmentation.foreground import Foreground
from shapecrawl_vision.segmentation.relaxed_cut import relaxed_cut
from shapecrawl_vision.segmentation.saliency import subject_chances

_LEAST_SIDE = 48
_MOST_FLAT = 0.45
_LEAST_CLARITY = 0.3
_LEAST_UNLIKENESS = 0.3
_SHARE_OF_LARGEST = 0.3
_CUT_PIXELS = 26_000
_CUT_MARGIN = 0.35
_CORE_DEPTH = 0.7


def is_photographic(rgb: Pixels) -> bool:
    """Drawings and screenshots are mostly flat: their pixels equal their neighbours."""
    if min(rgb.shape[:2]) < _LEAST_SIDE:
        return False
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    flat = (grey[1:, 1:] == grey[1:, :-1]) & (grey[1:, 1:] == grey[:-1, 1:])
    return share(flat) < _MOST_FLAT


def by_saliency(rgb: Pixels, *, refine: bool) -> Foreground | None:
    """None for a texture or a scene in which nothing stands out."""
    chances = subject_chances(rgb, rough=refine)
    clarity = _clarity(chances)
    if clarity < _LEAST_CLARITY:
        return None
    chances = cv2.resize(chances, rgb.shape[1::-1])
    mask, method = main_parts((chances > 0.5).view(np.uint8)), "saliency"
    if not mask.any():
        return None
    unlikeness = _unlikeness(rgb, mask)
    if unlikeness < _LEAST_UNLIKENESS:
        return None
    certainty = ramp(clarity, (_LEAST_CLARITY, 0.9), (0.4, 0.75))
    certainty *= ramp(unlikeness, (_LEAST_UNLIKENESS, 0.6), (0.7, 1))
    if refine:
        cut = main_parts(_grab_cut(rgb, mask))
        agreement = share(cut & mask) / share(cut | mask)
        certainty *= float(np.interp(agreement, (0, 0.3, 0.8), (0.6, 0.8, 1.05)))
        # Otherwise little is left but the core that was held.
        if agreement > 0.2:
            mask, method = cut, "grabcut"
    # The certainty already says how plain the edge is.
    return Foreground(mask, method, certainty, np.ones_like(mask), 1)


def _clarity(chances: Floats) -> float:
    """Near 1 for one decided blob; near 0 for a texture, whose saliency is scattered and lukewarm."""
    count, labels = cv2.connectedComponents((chances > 0.5).view(np.uint8))
    if count < 2:
        return 0.0
    weights = np.bincount(labels.ravel(), (2 * chances - 1).ravel())[1:]
    return float(weights.max() / chances.sum())


def _unlikeness(rgb: Pixels, mask: Mask) -> float:
    """The Hellinger distance of the colours inside from those outside. Within a texture it is small."""
    # A quarter of the pixels says as much.
    rgb, mask = (
        cv2.resize(one, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST) for one in (rgb, mask)
    )
    inside, outside = (
        cv2.calcHist([rgb], [0, 1, 2], part, [8] * 3, [0, 256] * 3) for part in (mask, 1 - mask)
    )
    return cv2.compareHist(inside, outside, cv2.HISTCMP_HELLINGER)


def main_parts(mask: Mask, share_of_largest: float = _SHARE_OF_LARGEST) -> Mask:
    """Filled, since a gap in a photograph's subject is far more often a mistake than a hole."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    least = share_of_largest * max(map(cv2.contourArea, contours), default=0)
    kept = [contour for contour in contours if cv2.contourArea(contour) >= least]
    return cv2.drawContours(np.zeros_like(mask), kept, -1, [1], cv2.FILLED)


def _grab_cut(rgb: Pixels, mask: Mask) -> Mask:
    """Its time goes by pixels, so it gets a fixed number of them, from around the subject."""
    left, top, width, height = cv2.boundingRect(mask)
    margin = 4 + round(_CUT_MARGIN * max(width, height))
    window = np.s_[
        max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin
    ]
    rows, columns = mask[window].shape
    zoom = min(1.0, (_CUT_PIXELS / (rows * columns)) ** 0.5)
    size = round(columns * zoom), round(rows * zoom)
    inside = cv2.resize(mask[window], size)[1:-1, 1:-1]
    if not inside.any():
        return mask
    labels = np.full(size[::-1], cv2.GC_BGD, np.uint8)
    labels[1:-1, 1:-1] = np.where(inside, cv2.GC_PR_FGD, cv2.GC_PR_BGD)
    # The cut favours short boundaries, and would shrink a subject whose core was not held.
    depth = cv2.distanceTransform(labels & 1, cv2.DIST_L2, 3)
    labels[depth > _CORE_DEPTH * depth.max()] = cv2.GC_FGD
    cut = np.zeros_like(mask)
    cut[window] = relaxed_cut(rgb[window], labels)
    return cut


def cut_by_labels(rgb: Pixels, labels: Pixels) -> Mask:
    """One round of OpenCV's exact GrabCut at the size of `labels`, which must hold both sides."""
    # It starts from k-means, and one file must always give one outline.
    cv2.setRNGSeed(1)
    pixels = cv2.resize(rgb, labels.shape[::-1], interpolation=cv2.INTER_AREA)
    cv2.grabCut(pixels, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK)
    return (cv2.resize((labels & 1) * 255, rgb.shape[1::-1]) > 127).view(np.uint8)
