"""The share of wanted pictures on each host, in each folder and on each page.

A folder with few verdicts is taken to be like its host, and a host like the web. The page that a link is on
has the last word, so a gallery is followed even where URLs have no folders.
"""

import heapq
from collections.abc import Mapping

from shapecrawl_indexer.strategies.interface import Lead
from shapecrawl_web.urls import folder_of, host_of

MOST_PLACES = 20_000
_USUAL_SHARE = 0.1
# How many verdicts the wider estimate counts for, on a host, in a folder and on a page.
_PRIORS = 8, 2, 4
_MOST_VERDICTS = 50
"""Older ones fade, since a good place gets used up."""
_MOST_FOR_ITS_HOST = 3
"""A folder's pictures are alike, so its further verdicts say nothing new of the host's other folders."""
_LONGEST_PLACE = 150


class Verdicts:
    def __init__(self) -> None:
        self.places: dict[str, tuple[float, float]] = {}
        """The wanted pictures, and all that were judged."""

    def note(self, page: str, *, wanted: bool) -> None:
        host, folder, own = _places(page, page)
        speaks_for_host = self.places.get(folder, (0, 0))[1] < _MOST_FOR_ITS_HOST
        for place in (host, folder, own) if speaks_for_host else (folder, own):
            hits, judged = self.places.get(place, (0, 0))
            kept = min(1, (_MOST_VERDICTS - 1) / max(judged, 1))
            self.places[place] = hits * kept + wanted, judged * kept + 1
        self._forget()

    def promise(self, lead: Lead) -> float:
        """By how much its page's share of wanted pictures is expected to beat the usual one."""
        share = _USUAL_SHARE
        for place, prior in zip(_places(lead.url, lead.source), _PRIORS, strict=True) if self.places else ():
            hits, judged = self.places.get(place, (0, 0))
            share = (hits + prior * share) / (judged + prior)
        return share - _USUAL_SHARE

    def merge(self, theirs: Mapping[str, tuple[float, float]]) -> None:
        """The side that has seen more is right. Counts are not added up, as they share their evidence."""
        for place, (hits, judged) in theirs.items():
            if judged > self.places.get(place, (0, 0))[1]:
                self.places[place] = hits, judged
        self._forget()

    def _forget(self) -> None:
        if len(self.places) > MOST_PLACES:
            self.places = dict(
                heapq.nlargest(MOST_PLACES * 3 // 4, self.places.items(), lambda item: item[1])
            )


def _places(url: str, page: str) -> tuple[str, ...]:
    places = host_of(url), folder_of(url), f"on {page}"
    return tuple(place[-_LONGEST_PLACE:] for place in places)
