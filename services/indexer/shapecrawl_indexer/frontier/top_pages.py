"""Keeping a steered crawl to its best pages. No I/O, and the time is handed in.

With room on every host, a crawl would fetch from all of them at once, and its order would mean nothing.
So it has few pages out, and a page goes only if it is among the best that wait, here or at another
indexer. A host counts with only a few of its pages, so that several hosts are always at work.
"""

import bisect
import heapq
import itertools
from collections.abc import Sequence

PAGES_PER_HOST = 8
_PATIENCE = 5
"""Seconds after which a page that is still out makes room, so that slow hosts hold up no others."""


class Focus:
    def __init__(self, pages: int) -> None:
        self.pages = pages
        self.elsewhere: Sequence[float] = ()
        """The best priorities that wait at other indexers, highest first."""
        self._of_host: dict[str, Sequence[float]] = {}
        self._waiting: list[float] = []
        self._out: dict[str, float] = {}

    def best(self) -> list[float]:
        return self._waiting[: -self.pages - 1 : -1]

    def waits(self, host: str, priorities: Sequence[float]) -> None:
        """The best that a host could serve soon."""
        for priority in self._of_host.pop(host, ()):
            del self._waiting[bisect.bisect_right(self._waiting, priority) - 1]
        for priority in priorities:
            bisect.insort(self._waiting, priority)
        if priorities:
            self._of_host[host] = priorities

    def admits(self, priority: float, now: float) -> bool:
        while self._out:
            oldest = next(iter(self._out))
            if self._out[oldest] >= now - _PATIENCE:
                break
            del self._out[oldest]
        if len(self._out) >= self.pages:
            return False
        best = heapq.merge(self.best(), self.elsewhere, reverse=True)
        return priority >= next(itertools.islice(best, self.pages - 1, None), priority)

    def sent(self, url_id: str, now: float) -> None:
        self._out[url_id] = now

    def settled(self, url_id: str) -> None:
        self._out.pop(url_id, None)
