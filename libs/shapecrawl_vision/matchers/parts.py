"""Finding an open or half-hidden outline within whole ones.

Stretches of the query are laid along each outline at every start and many scales. The best fit is
tightened on nearest points, and scored by the share of the query that then lies on the outline.
"""

from typing import NamedTuple

import numpy as np

from shapecrawl_vision.arrays import Floats, Points
from shapecrawl_vision.matchers.interface import POINTS, as_points, tangents
from shapecrawl_vision.polygons import resample, simplify

LOWEST = 0.2

_SAMPLES = 48
# How many of an outline's points a stretch may span.
_SPANS = np.unique(np.geomspace(POINTS / 5, POINTS, 24).round().astype(int))
# As a share of the query's RMS radius.
_NEAR = 0.15
_HALF_MISFIT = 0.03
_HALF_PENALTY = 6


class Part(NamedTuple):
    seen: Floats
    """The query from end to end, without the side where it seems to be cut off; as complex numbers."""
    stretches: list[Floats]

    @property
    def samples(self) -> Floats:
        return _along(self.seen, _SAMPLES)


class Fits(NamedTuple):
    """A row for each outline. The query's point z lands on `scale * z + shift`, z conjugated if `mirror`."""

    scores: Floats
    scale: Floats
    shift: Floats
    mirror: Floats
    partners: Floats
    """For each of the query's samples the number of the outline's nearest point, or -1 if none is near."""


def part_of(points: Points, closed: bool | None) -> Part:
    """A closed outline may be hidden anywhere, and most likely behind its longest straight side."""
    if closed is False:
        line = _along(_complex(points), 4 * POINTS)
        return Part(line, [line])
    line = _complex(resample(points, 4 * POINTS))
    corners = _complex(simplify(points, 0.015 * float(line.std()), 256))
    side = int(np.abs(np.roll(corners, -1) - corners).argmax())
    seen = _along(np.roll(corners, -side - 1), 4 * POINTS)
    halves = [np.roll(line, -start)[: len(line) // 2] for start in range(0, len(line), len(line) // 4)]
    return Part(seen, [seen, *halves])


def completions(part: Part) -> list[Points]:
    """Guesses at the whole, for an index that knows only whole shapes."""
    seen = part.seen
    start, gap = seen[-1], seen[0] - seen[-1]
    if abs(gap) < 0.05 * seen.std():
        return [as_points(seen).astype(np.float32)]
    flat = (seen - start) / gap
    outward = -np.sign(flat.imag.mean()) or 1
    arc = np.linspace(0, np.pi, 16)
    bulge = (1 - np.cos(arc)) / 2 + 0.4j * outward * np.sin(arc)
    back = flat[::-1]
    rests = [flat[:0], bulge, back.conj(), back.real - 0.5j * back.imag, 1 - flat.real - 0.5j * flat.imag]
    return [as_points(np.concatenate((flat, rest)) * 100).astype(np.float32) for rest in rests]


def fit(part: Part, outlines: Floats) -> Fits:
    centre, radius = part.seen.mean(), part.seen.std()
    samples = ((part.samples - centre) / radius).astype(np.complex64)
    tries = [_slide((stretch - centre) / radius, outlines) for stretch in part.stretches]
    rows = np.arange(len(outlines))
    likeness, scale, shift, mirror = (np.array(each) for each in zip(*tries, strict=True))
    # Any half fits something, so the halves count only where they fit far better than the whole.
    misfit = np.maximum(1 - likeness, 0)
    misfit[1:] *= _HALF_PENALTY
    best = misfit.argmin(axis=0)
    misfit, scale, shift, mirror = (each[best, rows] for each in (misfit, scale, shift, mirror))

    ours = np.where(mirror[:, None], samples.conj(), samples)
    directions = tangents(outlines)
    for last in (False, True):
        placed = ours * scale[:, None] + shift[:, None]
        squares = np.abs(outlines)[:, None] ** 2 - 2 * as_points(placed) @ as_points(outlines).swapaxes(1, 2)
        partners = squares.argmin(axis=2)
        theirs = outlines[rows[:, None], partners]
        near = 1 / (1 + (np.abs(theirs - placed) / (_NEAR * np.abs(scale[:, None]))) ** 2)
        if not last:
            scale, shift = _similarity(ours, theirs, near**2)
    steps = np.gradient(placed, axis=1)
    parallel = (steps * directions[rows[:, None], partners].conj()).real ** 2 / (np.abs(steps) ** 2 + 1e-12)
    scores = np.sqrt((near * parallel).mean(axis=1) / (1 + misfit / _HALF_MISFIT)).clip(0, 1)
    scale = scale / radius
    shift = shift - scale * np.where(mirror, centre.conjugate(), centre)
    return Fits(scores, scale, shift, mirror, np.where(near > 0.5, partners, -1))


def _slide(stretch: Floats, outlines: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """For each outline the best likeness, 0 to 1, and the scale, shift and mirroring that give it."""
    spans = np.tile(_SPANS, 4)
    mirror = np.repeat([False, False, True, True], len(_SPANS))
    within = np.arange(POINTS) < spans[:, None]
    at = np.arange(POINTS) / (spans[:, None] - 1)
    at = np.where(np.repeat([False, True, False, True], len(_SPANS))[:, None], 1 - at, at)
    laid = np.interp(at, np.linspace(0, 1, len(stretch)), stretch)
    laid = np.where(mirror[:, None], laid.conj(), laid)
    centres = (laid * within).sum(axis=1) / spans
    laid = ((laid - centres[:, None]) * within).astype(np.complex64)
    energy = (np.abs(laid) ** 2).sum(axis=1) + 1e-9

    starts = np.arange(0, POINTS, 2)
    windows = outlines[:, (starts[:, None] + np.arange(POINTS)) % POINTS].reshape(-1, POINTS)
    means = np.cumsum(windows, axis=1)[:, _SPANS - 1] / _SPANS.astype(np.float32)
    spreads = np.cumsum(np.abs(windows) ** 2, axis=1)[:, _SPANS - 1] - np.abs(means) ** 2 * _SPANS
    products = windows @ laid.conj().T
    likeness = (np.abs(products) ** 2 / energy).reshape(len(windows), 4, -1) / (spreads[:, None] + 1e-9)
    likeness = likeness.reshape(len(outlines), -1)
    start, way = np.divmod(likeness.argmax(axis=1), len(spans))
    window = np.arange(len(outlines)) * len(starts) + start
    scale = products[window, way] / energy[way] + 1e-9
    return likeness.max(axis=1), scale, means[window, way % len(_SPANS)] - scale * centres[way], mirror[way]


def _similarity(ours: Floats, theirs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The scale and shift of least weighted squares, for each row."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    our_centre, their_centre = (weights * ours).sum(axis=1), (weights * theirs).sum(axis=1)
    centred = ours - our_centre[:, None]
    spread = (weights * np.abs(centred) ** 2).sum(axis=1) + 1e-9
    scale = (weights * theirs * centred.conj()).sum(axis=1) / spread + 1e-9
    return scale, their_centre - scale * our_centre


def _complex(points: Points) -> Floats:
    return np.asarray(points[:, 0] + 1j * points[:, 1], np.complex128)


def _along(line: Floats, count: int) -> Floats:
    lengths = np.concatenate(([0], np.cumsum(np.abs(np.diff(line)))))
    return np.asarray(np.interp(np.linspace(0, lengths[-1], count), lengths, line))
