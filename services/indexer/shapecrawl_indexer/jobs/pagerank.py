"""PageRank and HITS, by power iteration over links that come a batch at a time, so none need be held."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Numbers = NDArray[np.int32]

DAMPING = 0.85
WITHIN_SITE = 0.2
"""The weight of a link within a site, beside 1 for a link to another."""
LEAST_IMPORTANCE, MOST_IMPORTANCE = 0.25, 4
_TOLERANCE = 1e-10
_MOST_ROUNDS = 500


class Links(NamedTuple):
    """Distinct links between pages, which are numbered."""

    sources: Numbers
    targets: Numbers
    within_site: NDArray[np.bool_]


AllLinks = Callable[[], Iterable[Links]]


class Ranks(NamedTuple):
    """By page. Each of the first three sums to 1; without any link, hubs and authorities are 0."""

    pagerank: Floats
    hub: Floats
    authority: Floats
    importance: Floats


def analyse(links: AllLinks, pages: int) -> Ranks:
    if not pages:
        return Ranks(*np.zeros((4, 0)))
    pagerank = _pagerank(links, pages)
    importance = _importance(pagerank)
    return Ranks(pagerank, *_hits(links, pages), importance)


def _passed_on(links: AllLinks, scores: Floats, *, backwards: bool = False) -> Floats:
    """For each page, the weighted sum of the scores of those that link to it, or that it links to."""
    sums = np.zeros(len(scores))
    for sources, targets, within_site in links():
        givers, takers = (targets, sources) if backwards else (sources, targets)
        np.add.at(sums, takers, scores[givers] * np.where(within_site, WITHIN_SITE, 1.0))
    return sums


def _pagerank(links: AllLinks, pages: int) -> Floats:
    share = _passed_on(links, np.ones(pages), backwards=True)
    np.divide(DAMPING, share, out=share, where=share > 0)
    rank: Floats = np.full(pages, 1 / pages)
    for _ in range(_MOST_ROUNDS):
        previous, rank = rank, _passed_on(links, rank * share)
        # The rest jumps to any page, as does all that reaches a page without links.
        rank += (1 - rank.sum()) / pages
        if _has_settled(previous, rank):
            break
    return rank


def _hits(links: AllLinks, pages: int) -> tuple[Floats, Floats]:
    hub = np.ones(pages)
    for _ in range(_MOST_ROUNDS):
        authority = _passed_on(links, hub)
        if not authority.any():
            return authority, authority
        previous, hub = hub, _passed_on(links, authority, backwards=True)
        hub /= hub.sum()
        if _has_settled(previous, hub):
            break
    authority /= authority.sum()
    return hub, authority


def _has_settled(previous: Floats, scores: Floats) -> bool:
    """Overwrites `previous`, to spare a copy."""
    previous -= scores
    return bool(np.abs(previous, out=previous).sum() < _TOLERANCE)


def _importance(pagerank: Floats) -> Floats:
    """Rises with the rank and levels off. The bend is put where the mean comes to 1."""
    relative, low, high = pagerank * len(pagerank), 0.0, 4.0 * MOST_IMPORTANCE
    for _ in range(50):
        bend = (low + high) / 2
        importance = LEAST_IMPORTANCE + (MOST_IMPORTANCE - LEAST_IMPORTANCE) * relative / (relative + bend)
        low, high = (bend, high) if importance.mean() > 1 else (low, bend)
    return importance
