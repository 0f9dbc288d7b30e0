"""Neighbours of neighbours: a shape that is like the query's likes is probably of its kind."""

import numpy as np

from shapecrawl_vision.arrays import Floats

_NEIGHBOURS = 16
_ONWARD = 0.9
_WIDTH = 0.5


def diffuse(distances: Floats) -> Floats:
    """How much reaches each shape from the first, over the graph of mutual nearest neighbours; 0 to 1."""
    count = len(distances)
    nearest = np.sort(distances, axis=1)[:, : _NEIGHBOURS + 1]
    linked = distances <= nearest[:, -1:]
    reach = nearest.mean(axis=1) + 1e-6
    weights = np.exp(-(distances**2) / np.outer(reach, reach) / _WIDTH) * np.where(linked & linked.T, 1, 0.01)
    np.fill_diagonal(weights, 0)
    degrees = np.sqrt(weights.sum(axis=1)) + 1e-9
    flow = np.linalg.solve(np.eye(count) - _ONWARD * weights / np.outer(degrees, degrees), np.eye(count)[0])
    return np.asarray(flow[1:] / (flow[1:].max() + 1e-30)).clip(0)
