"""Neighbours of neighbours: a shape that is like the query's likes is probably of its kind.

`between` is always the matrix of distances between shapes, of which the query is the first.
"""

import numpy as np

from shapecrawl_vision.base.arrays import Floats

_NEIGHBOURS = 18
_ONWARD = 0.9
_FIRST_WIDTH, _WIDTH = 0.3, 0.5
# What a link weighs when only one of its ends counts the other as a neighbour.
_ONE_SIDED = 0.04
_KEPT = 5
_NEAR_COPY = 0.1
_DIRECT_WEIGHT = 2.5
_STEP = 0.05


def distances_between(vectors: Floats) -> Floats:
    squares = (vectors**2).sum(axis=1)
    squared = np.maximum(squares + squares[:, None] - 2 * vectors @ vectors.T, 0)
    return np.asarray(np.sqrt(squared), np.float32)


def remoteness(between: Floats, trust: float = 0.5) -> Floats:
    """Minus the logarithm of what diffuses from the query to each other shape."""
    system = _system(between, _WIDTH, trust)
    flow = np.linalg.solve(system, np.eye(len(system), dtype=np.float32)[0])
    return np.asarray(-np.log(flow[1:].clip(1e-12)))


def reordered(direct: Floats, between: Floats) -> Floats:
    """New distances from the query. The nearest five and near copies keep theirs, and stay ahead."""
    # Two shapes are drawn together if what diffuses from them reaches the same others.
    spreads = np.sqrt(np.linalg.inv(_system(between, _FIRST_WIDTH, trust=0.5)).clip(1e-12))
    steps = remoteness(distances_between(spreads) + between / 2, trust=1) + _DIRECT_WEIGHT * direct
    limit = max(np.sort(direct)[:_KEPT][-1], _NEAR_COPY)
    return np.where(direct <= limit, direct, limit + _STEP * (steps - steps.min()) + 1e-4)


def _system(between: Floats, width: float, trust: float) -> Floats:
    """The matrix whose inverse is diffusion over the graph of nearest neighbours.

    A link's length counts against its ends' usual reach. Shapes at the rim have lost their true
    neighbours, so `trust`, 0 to 1, says how far a shape's own reach counts against the median.
    """
    nearest = np.sort(between, axis=1)[:, : _NEIGHBOURS + 1]
    linked = between <= nearest[:, -1:]
    reach = nearest.mean(axis=1) + 1e-3
    reach = reach**trust * np.median(reach) ** (1 - trust)
    weights = np.exp(-np.minimum(between**2 / np.outer(reach, reach) / width, 30))
    weights *= (linked & linked.T) + _ONE_SIDED * (linked | linked.T)
    np.fill_diagonal(weights, 0)
    degrees = np.sqrt(weights.sum(axis=1)) + 1e-9
    return np.asarray(np.eye(len(between)) - _ONWARD * weights / np.outer(degrees, degrees), np.float32)
