"""Lining up cyclic sequences of descriptions, each as points x values."""

import numpy as np

from shapecrawl_vision.base.arrays import Floats


def aligned(ways: Floats, others: Floats) -> tuple[Floats, Floats]:
    """For each of `others`: whichever of `ways` correlates best with it, and itself from the best start."""
    count = others.shape[1]
    shifts = (np.arange(count) - np.arange(count)[:, None]) % count
    products = others.reshape(len(others), -1) @ ways[:, shifts].reshape(len(ways) * count, -1).T
    way, start = np.divmod(products.argmax(axis=1), count)
    return ways[way], others[np.arange(len(others))[:, None], (start[:, None] + np.arange(count)) % count]


def warped_distances(first: Floats, second: Floats, band: int) -> Floats:
    """Dynamic time warping of each pair: the mean distance between points at most `band` steps apart."""
    pairs, count, _ = first.shape
    steps = np.arange(count)[:, None]
    partners = (steps + np.arange(-band, band + 1)) % count
    products = (first @ second.transpose(0, 2, 1)).transpose(1, 2, 0)[steps, partners]
    squares = [np.einsum("npv,npv->pn", each, each) for each in (first, second)]
    costs = np.sqrt(np.maximum(squares[0][:, None] + squares[1][partners] - 2 * products, 0))
    totals = np.full((2 * band + 3, pairs), np.inf, np.float32)
    totals[1:-1] = 0
    for cost in costs:
        # A step sideways passes over a point or uses one twice, and pays extra for it.
        totals[1:-1] = cost + np.minimum(totals[1:-1], np.minimum(totals[:-2], totals[2:]) + cost / 2)
    return np.asarray(totals.min(axis=0) / count)
