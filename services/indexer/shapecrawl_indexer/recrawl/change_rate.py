"""How fast URLs change, as far as their visits tell. No I/O.

Changes are taken as Poisson, and a visit tells only whether there was at least one. A belief is a
distribution over `RATES`. Rates and times here are in units of the crawl's mean interval between visits,
so nothing assumes a time scale.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RATES: Floats = np.logspace(-4, 3, 36)

_LOG_RATES = np.log10(RATES)
_SHIFT_AFTER = 150.0
"""A page takes on another rate about once in this long."""
_FITTING_ROUNDS = 25
_VAGUE_WEIGHT = 3.0
_GROUP_WEIGHT = 20.0
_HINT_SHARE = 0.4


def _bumps(centres: Floats, decades: float) -> Floats:
    bumps = np.exp(-0.5 * ((_LOG_RATES - centres[:, None]) / decades) ** 2) + 1e-12
    return _normal(bumps)


def _normal(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


VAGUE: Floats = _bumps(np.array([-0.7]), 1.5)[0]
_BLUR = _bumps(_LOG_RATES, 0.12)


def as_matrix(histories: Sequence[Sequence[float]], unit: float) -> Floats:
    """One history a row, in the given unit, with zeros before the shorter ones."""
    matrix = np.zeros((len(histories), max(map(len, histories), default=0)))
    for row, history in zip(matrix, histories, strict=True):
        if history:
            row[-len(history) :] = history
    return matrix / unit


def beliefs(histories: Floats, priors: Floats) -> Floats:
    """Each URL's rate now. Between visits it may have been drawn anew, so old evidence gives way to new."""
    # Longest first, so that each step works only on the rows whose history reaches back to it.
    order = np.argsort((histories == 0).sum(axis=1))
    steps, priors = histories[order].T, priors[order]
    belief = priors.copy()
    for step, rows in zip(steps, np.count_nonzero(steps, axis=1), strict=True):
        waited, part = np.abs(step[:rows, None]), belief[:rows]
        part -= np.expm1(-waited / _SHIFT_AFTER) * (priors[:rows] - part)
        quiet = np.exp(np.maximum(-waited * RATES, -60))
        part *= np.where(step[:rows, None] > 0, 1 - quiet + 1e-30, quiet)
        part /= part.sum(axis=1, keepdims=True)
    return belief[np.argsort(order)]


def evidence(histories: Floats) -> Floats:
    """How well each rate explains each history, up to a factor."""
    return beliefs(histories, np.full((len(histories), len(RATES)), 1 / len(RATES)))


def learned_prior(evidence: Floats, parent: Floats | None = None) -> Floats:
    """The spread of rates that best explains these URLs; near `parent` while they are few."""
    base, weight = (VAGUE, _VAGUE_WEIGHT) if parent is None else (parent, _GROUP_WEIGHT)
    prior = base
    for _ in range(_FITTING_ROUNDS if parent is None else 4):
        prior = _normal(_normal(evidence * prior).sum(axis=0) @ _BLUR + weight * base)
    return prior


def hinted(priors: Floats, intervals: Floats) -> Floats:
    """Leaning toward the interval that a site claims, where it claims one."""
    claimed = intervals > 0
    if not claimed.any():
        return priors
    bumps = _bumps(-np.log10(np.where(claimed, intervals, 1)), 0.7)
    return np.asarray(priors + _HINT_SHARE * claimed[:, None] * (bumps - priors))


def effective_rates(beliefs: Floats, waits: Floats) -> Floats:
    """For each belief, the one rate that gives the same chance of no change over the wait."""
    quiet = (beliefs * np.exp(-waits[:, None] * RATES)).sum(axis=1)
    return np.asarray(-np.log(np.clip(quiet, 1e-300, 1)) / waits)


def worth_of_waiting(intervals: Floats) -> Floats:
    """For each rate and interval, the freshness that one more visit a unit of time would buy."""
    exposure = RATES[:, None] * intervals
    return np.asarray((-np.expm1(-exposure) - exposure * np.exp(-exposure)) / RATES[:, None])
