"""PageRank and HITS, by power iteration on a sparse matrix. No I/O."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]

DAMPING = 0.85
WITHIN_SITE = 0.2
"""The weight of a link within a site, beside 1 for a link to another."""
LEAST_IMPORTANCE, MOST_IMPORTANCE = 0.25, 4
_TOLERANCE = 1e-10
_MOST_ROUNDS = 500


class Ranks(NamedTuple):
    """By page. Each of the first three sums to 1; without any link, hubs and authorities are 0."""

    pagerank: Floats
    hub: Floats
    authority: Floats
    importance: Floats


def analyse(sources: ArrayLike, targets: ArrayLike, sites: ArrayLike) -> Ranks:
    """Distinct links between pages, which are numbered; and the number of each page's site."""
    source, target, site = (np.asarray(numbers, np.int32) for numbers in (sources, targets, sites))
    if not len(site):
        return Ranks(*np.zeros((4, 0)))
    weights = np.where(site[source] == site[target], WITHIN_SITE, 1.0)
    links = csr_array((weights, (source, target)), shape=(len(site), len(site)))
    pagerank = _pagerank(links)
    return Ranks(pagerank, *_hits(links), _importance(pagerank))


def _pagerank(links: csr_array) -> Floats:
    pages, out = links.shape[0], links.sum(axis=1)
    share = np.divide(DAMPING, out, out=np.zeros(pages), where=out > 0)
    rank: Floats = np.full(pages, 1 / pages)
    for _ in range(_MOST_ROUNDS):
        followed = links.T @ (rank * share)
        # The rest jumps to any page, as does all that reaches a page without links.
        previous, rank = rank, followed + (1 - followed.sum()) / pages
        if np.abs(rank - previous).sum() < _TOLERANCE:
            break
    return rank


def _hits(links: csr_array) -> tuple[Floats, Floats]:
    hub, authority = np.ones(links.shape[0]), np.zeros(links.shape[0])
    if not links.nnz:
        return authority, authority
    for _ in range(_MOST_ROUNDS):
        authority = links.T @ hub
        previous, hub = hub, links @ authority
        hub /= hub.sum()
        if np.abs(hub - previous).sum() < _TOLERANCE:
            break
    return hub, authority / authority.sum()


def _importance(pagerank: Floats) -> Floats:
    """Rises with the rank and levels off. The bend is put where the mean comes to 1."""
    relative, low, high = pagerank * len(pagerank), 0.0, 4.0 * MOST_IMPORTANCE
    for _ in range(50):
        bend = (low + high) / 2
        importance = LEAST_IMPORTANCE + (MOST_IMPORTANCE - LEAST_IMPORTANCE) * relative / (relative + bend)
        low, high = (bend, high) if importance.mean() > 1 else (low, bend)
    return importance
