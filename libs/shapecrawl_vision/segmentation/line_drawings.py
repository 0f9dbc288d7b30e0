"""The area that hand-drawn lines stand for.

People leave gaps at corners, overshoot them, and draw parts that do not touch. So loose ends are tied to
what lies near, all that is then enclosed is filled, and the pieces are joined. A line that encloses nothing,
such as a stick figure's limb, stays as a thin part. Lengths are in pixels of a drawing scaled to `_EXTENT`.
"""

from itertools import combinations

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Mask, Points

_EXTENT = 256
_MARGIN = 32
_GAP = 26
_WHISKER = 20
_DOT = 0.06
"""A piece this small, beside the largest, is a stray mark."""
_LIMB = 5
_MOST_PIECES = 32
_MOST_ENDS = 400
_MOST_MOUTHS = 12
# A bit for each neighbour, clockwise from the one above.
_NEIGHBOURS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)
_BITS = (np.arange(256)[:, None] >> np.arange(8)) & 1
_RUNS = ((_BITS == 0) & (np.roll(_BITS, -1, axis=1) == 1)).sum(axis=1)


def enclosed(ink: Mask) -> Points | None:
    """The boundary of all the lines together, in the mask's pixels. None if there are only specks."""
    left, top, width, height = _bounds(ink)
    if max(width, height) < 8:
        return None
    scale = _EXTENT / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    near = cv2.resize(ink[top : top + height, left : left + width] * 255, size, interpolation=cv2.INTER_AREA)
    lines = np.pad((near > 64).view(np.uint8), _MARGIN)
    area = _filled(_tied(_thinned(cv2.dilate(lines, _disc(3)))))
    area = _mouth_closed(_joined(_without_whiskers(area)))
    pieces = _pieces(cv2.dilate(area, _disc(_LIMB)))
    if not pieces:
        return None
    return np.asarray((pieces[0] + 0.5 - _MARGIN) / scale + (left, top), np.float32)


def _disc(width: int) -> Mask:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))


def _pieces(mask: Mask) -> list[Points]:
    """Their outer boundaries, the widest first."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return sorted((contour[:, 0] for contour in contours), key=_extent, reverse=True)


def _extent(points: Points) -> int:
    return int(np.ptp(points, axis=0).max()) + 1


def _bounds(ink: Mask) -> tuple[int, ...]:
    """The box round the ink, less stray marks."""
    pieces = _pieces(ink)
    if not pieces:
        return 0, 0, 0, 0
    least = _DOT * _extent(pieces[0])
    points = np.vstack([piece for piece in pieces if _extent(piece) >= least])
    return (*points.min(axis=0).tolist(), *(np.ptp(points, axis=0) + 1).tolist())


def _filled(lines: Mask) -> Mask:
    contours, _ = cv2.findContours(lines, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(lines.copy(), contours, -1, [1], cv2.FILLED)


def _neighbourhoods(mask: Mask) -> Mask:
    return cv2.filter2D(mask, -1, _NEIGHBOURS, borderType=cv2.BORDER_CONSTANT)


def _thinned(mask: Mask) -> Mask:
    """Lines one pixel wide, by Zhang and Suen's method, with Lü and Wang's bound that spares diagonals."""
    above, right, below, left = _BITS[:, ::2].T
    on_edge = (_RUNS == 1) & (_BITS.sum(axis=1) >= 3) & (_BITS.sum(axis=1) <= 6)
    passes = [right & below & (above | left), above & left & (right | below)]
    kept = [(~on_edge | (inner == 1)).astype(np.uint8) for inner in passes]
    # No pen is wider than this. What is filled in keeps some of its area.
    for _ in range(10):
        for table in kept:
            mask = mask & cv2.LUT(_neighbourhoods(mask), table)
    return mask


def _ends(lines: Mask) -> Points:
    is_end = ((_RUNS == 1) & (_BITS.sum(axis=1) <= 2)).astype(np.uint8)
    return np.argwhere(lines & cv2.LUT(_neighbourhoods(lines), is_end))[:, ::-1]


def _tied(lines: Mask) -> Mask:
    """With each loose end led to the nearest other line, and to the nearest other end, across a gap."""
    tied, ends = lines.copy(), _ends(lines)
    is_end = np.zeros(lines.shape, bool)
    is_end[ends[:, 1], ends[:, 0]] = True
    for x, y in ends[:: 1 + len(ends) // _MOST_ENDS].tolist():
        window = np.s_[y - _GAP : y + _GAP + 1, x - _GAP : x + _GAP + 1]
        labels = cv2.connectedComponents(lines[window])[1]
        others = (labels > 0) & (labels != labels[_GAP, _GAP])
        for targets in others, others & is_end[window]:
            steps = np.argwhere(targets)[:, ::-1] - _GAP
            lengths = np.hypot(*steps.T)
            if len(steps) and lengths.min() <= _GAP:
                cv2.line(tied, (x, y), (steps[lengths.argmin()] + (x, y)).tolist(), [1])
    return tied


def _mouth_closed(area: Mask) -> Mask:
    """An outline that was left open is closed, if its mouth is narrow for what lies behind it."""
    ends = _ends(area).tolist()
    best, least = area, 3.0 * cv2.countNonZero(area)
    for start, end in combinations(ends if len(ends) <= _MOST_MOUTHS else [], 2):
        closed = _filled(cv2.line(area.copy(), start, end, [1]))
        size = cv2.countNonZero(closed)
        if size > max(least, float(np.square(np.subtract(start, end)).sum())):
            best, least = closed, size
    return best


def _without_whiskers(area: Mask) -> Mask:
    """Less stray marks, and the short ends of lines that overshot a corner."""
    body = area & cv2.dilate(cv2.morphologyEx(area, cv2.MORPH_OPEN, _disc(3)), _disc(5))
    short = [piece for piece in _pieces(area - body) if _extent(piece) < _WHISKER]
    kept = cv2.drawContours(area.copy(), short, -1, [0], cv2.FILLED) | body
    # A line of dashes is all short ends.
    return kept if kept.any() else area


def _joined(area: Mask) -> Mask:
    """With the pieces linked by their shortest ways, the nearest first."""
    pieces = [piece[:: 1 + len(piece) // 100] for piece in _pieces(area)[:_MOST_PIECES]]
    pieces = pieces[:1] + [piece for piece in pieces[1:] if _extent(piece) >= _DOT * _extent(pieces[0])]
    area, linked = area.copy(), pieces[:1]
    apart = pieces[1:]
    while apart:
        reached = np.vstack(linked)
        gaps = [np.square(piece[:, None] - reached).sum(axis=2) for piece in apart]
        nearest = int(np.argmin([gap.min() for gap in gaps]))
        start, end = np.unravel_index(gaps[nearest].argmin(), gaps[nearest].shape)
        linked.append(apart.pop(nearest))
        cv2.line(area, linked[-1][start].tolist(), reached[end].tolist(), [1])
    return area
