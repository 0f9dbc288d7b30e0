"""Finding an open or half-hidden outline within whole ones.

Stretches of the query are laid along each outline at every start and many scales. The best fit is
tightened on nearest points, and scored by the share of the query that then lies on the outline.
"""

from typing import NamedTuple

import numpy as np

from shapecrawl_vision.base.arrays import Floats, Points
from shapecrawl_vision.base.polygons import as_complex, resample, simplify
from shapecrawl_vision.matchers.interface import POINTS, as_points, tangents

LOWEST = 0.2

_SAMPLES = 48
# Sliding uses every other point of an outline. The spans are how many of those a stretch may cover.
_COARSE = POINTS // 2
_SPANS = np.unique(np.geomspace(_COARSE / 5, _COARSE, 22).round().astype(int))
_HALF_SPANS = np.array([14, 16, 18, 20, 22, 24])
# As a share of the query's RMS radius.
_NEAR = 0.15
_HALF_MISFIT = 0.03
_HALF_PENALTY = 6


class Part(NamedTuple):
    seen: Floats
    """The query from end to end, without the side where it seems to be cut off; as complex numbers."""
    halves: list[Floats]
    """Of a closed outline, in case something that is not straight hides it."""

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
        line = _along(as_complex(points), 4 * POINTS)
        return Part(line, [])
    line = as_complex(resample(points, 4 * POINTS))
    corners = as_complex(simplify(points, 0.015 * float(line.std()), 256))
    side = int(np.abs(np.roll(corners, -1) - corners).argmax())
    seen = _along(np.roll(corners, -side - 1), 4 * POINTS)
    halves = [np.roll(line, -start)[: len(line) // 2] for start in range(0, len(line), len(line) // 4)]
    return Part(seen, halves)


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
    steps = np.arange(_COARSE)
    windows = np.ascontiguousarray(outlines[:, ::2][:, (steps[:, None] + steps) % _COARSE]).reshape(
        -1, _COARSE
    )
    tries = [_slide((part.seen - centre) / radius, windows, _SPANS)]
    tries += [_slide((half - centre) / radius, windows, _HALF_SPANS) for half in part.halves]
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
    moves = np.gradient(placed, axis=1)
    parallel = (moves * directions[rows[:, None], partners].conj()).real ** 2 / (np.abs(moves) ** 2 + 1e-12)
    scores = np.sqrt((near * parallel).mean(axis=1) / (1 + misfit / _HALF_MISFIT)).clip(0, 1)
    scale = scale / radius
    shift = shift - scale * np.where(mirror, centre.conjugate(), centre)
    return Fits(scores, scale, shift, mirror, np.where(near > 0.5, partners, -1))


def _slide(stretch: Floats, windows: Floats, spans: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """For each outline the best likeness, 0 to 1, and the scale, shift and mirroring that give it.

    `windows` holds every outline from every start. Likeness is the squared complex correlation.
    """
    within = np.arange(_COARSE) < spans[:, None]
    mean = (within / spans[:, None]).astype(np.float32)
    at, steps = np.arange(_COARSE) / (spans[:, None] - 1), np.linspace(0, 1, len(stretch))
    laid = np.array([np.interp(at, steps, line) for line in (stretch, stretch[::-1])], np.complex64)
    laid = np.concatenate((laid, laid.conj()))
    centres = (laid * mean).sum(axis=2)
    laid = (laid - centres[..., None]) * within
    norms = np.linalg.norm(laid, axis=2) + 1e-9

    means = windows @ mean.T
    spreads = (np.abs(windows) ** 2 @ mean.T - np.abs(means) ** 2) * spans.astype(np.float32)
    products = windows @ (laid / norms[..., None]).reshape(-1, _COARSE).conj().T
    products = products.reshape(len(windows), *norms.shape)
    likeness = (np.abs(products) ** 2 / np.maximum(spreads, 1e-6)[:, None]).reshape(-1, _COARSE * norms.size)
    start, way, span = np.unravel_index(likeness.argmax(axis=1), (_COARSE, *norms.shape))
    window = np.arange(len(likeness)) * _COARSE + start
    scale = products[window, way, span] / norms[way, span] + 1e-9
    return likeness.max(axis=1), scale, means[window, span] - scale * centres[way, span], way >= 2


def _similarity(ours: Floats, theirs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The scale and shift of least weighted squares, for each row."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    our_centre, their_centre = (weights * ours).sum(axis=1), (weights * theirs).sum(axis=1)
    centred = ours - our_centre[:, None]
    spread = (weights * np.abs(centred) ** 2).sum(axis=1) + 1e-9
    scale = (weights * theirs * centred.conj()).sum(axis=1) / spread + 1e-9
    return scale, their_centre - scale * our_centre


def _along(line: Floats, count: int) -> Floats:
    lengths = np.concatenate(([0], np.cumsum(np.abs(np.diff(line)))))
    return np.asarray(np.interp(np.linspace(0, lengths[-1], count), lengths, line))
