"""Neighbours of neighbours: a shape that is like the query's likes is probably of its kind."""

import numpy as np

from shapecrawl_vision.arrays import Floats

_NEIGHBOURS = 17
_ONWARD = 0.93
_WIDTH = 0.45
# What a link weighs when only one of its ends counts the other as a neighbour.
_ONE_SIDED = 0.03
_KEPT = 5
_NEAR_COPY = 0.1
_DIRECT_WEIGHT = 1.5
_STEP = 0.06


def remoteness(between: Floats) -> Floats:
    """Minus the logarithm of what diffuses from the first shape to each other, given all their distances."""
    count = len(between)
    nearest = np.sort(between, axis=1)[:, : _NEIGHBOURS + 1]
    linked = between <= nearest[:, -1:]
    # Shapes at the rim have lost their true neighbours, so each one's own reach is only half trusted.
    reach = nearest.mean(axis=1) + 1e-6
    reach = np.sqrt(reach * np.median(reach))
    weights = np.exp(-(between**2) / np.outer(reach, reach) / _WIDTH)
    weights *= (linked & linked.T) + _ONE_SIDED * (linked | linked.T)
    np.fill_diagonal(weights, 0)
    degrees = np.sqrt(weights.sum(axis=1)) + 1e-9
    flow = np.linalg.solve(np.eye(count) - _ONWARD * weights / np.outer(degrees, degrees), np.eye(count)[0])
    return np.asarray(-np.log(flow[1:].clip(1e-12)))


def reordered(direct: Floats, between: Floats) -> Floats:
    """New distances from the query. The nearest five and near copies keep theirs, and stay ahead."""
    limit = max(np.sort(direct)[:_KEPT][-1], _NEAR_COPY)
    steps = remoteness(between) + _DIRECT_WEIGHT * direct
    return np.where(direct <= limit, direct, limit + _STEP * (steps - steps.min()) + 1e-4)
