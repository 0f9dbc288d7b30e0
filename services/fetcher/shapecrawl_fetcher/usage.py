"""What a URL's owner says of its use: in robots.txt, in tdmrep.json and in the response's headers."""

import time
from collections.abc import Awaitable, Callable, Collection

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.http.responses import Head
from shapecrawl_fetcher.politeness import tdmrep
from shapecrawl_fetcher.politeness.robots import Redirected, Robots, RobotsCache
from shapecrawl_fetcher.politeness.tdmrep import TdmRules
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_web.urls import origin_of
from shapecrawl_web.usage import TDM_RESERVATION, preferences, refused_uses, superseded

RETRY_SECONDS = 600.0
_REDIRECTS = 3


def usage_words(of_site: Collection[str], head: Head) -> list[str]:
    """A header cannot lift a refusal in robots.txt, since the most restrictive statement holds."""
    stated = (", ".join(head.values(name)) for name in ("content-signal", "content-usage"))
    words = set(of_site).union(*(refused_uses(preferences(one)) for one in stated if one))
    return superseded(sorted(words), head.values(TDM_RESERVATION))


class TdmFiles:
    """Each origin's tdmrep.json, asked for as seldom as its robots.txt."""

    def __init__(self) -> None:
        self._cache = RobotsCache(16 * 2**20)

    async def rules(
        self, origin: str, robots: Robots, get: Callable[[str], Awaitable[bytes]], seconds: float
    ) -> TdmRules:
        """Raises only if the request is deferred. What is learned holds for `seconds`."""
        known = self._cache.get(origin, time.monotonic()) or Redirected(origin + tdmrep.PATH, 0)
        while isinstance(known, Redirected):
            step = known
            try:
                known = TdmRules(await get(step.url) if robots.allows(step.url) else b"")
            except FetchOutcome as ended:
                if ended.outcome == "deferred":
                    raise
                known = TdmRules()
                if ended.location and step.hops < _REDIRECTS and _is_moved_file(ended.location, origin):
                    known = Redirected(ended.location, step.hops + 1)
                elif ended.retry:
                    log.warning("tdmrep.json cannot be read", origin=origin, cause=ended.detail)
                    # An outage does not lift a reservation.
                    before = self._cache.get(origin, 0)
                    known = before if isinstance(before, TdmRules) else known
                    seconds = max(RETRY_SECONDS, 3 * robots.crawl_delay)
            self._cache.put(origin, known, until=time.monotonic() + seconds)
        assert isinstance(known, TdmRules)
        return known


def _is_moved_file(url: str, origin: str) -> bool:
    """Many sites send unknown paths to their front page, and another origin has its own robots.txt."""
    return origin_of(url) == origin and url.partition("?")[0].endswith(".json")
