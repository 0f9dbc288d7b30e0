"""When each host may be asked next. No I/O; times are handed in, from any one clock.

- A gap runs from the end of one request to the start of the next.
- What is not known is assumed at its worst: a host that another fetcher owned, or that was dropped from
  this table for lack of space, counts as asked at the last moment when it could have been.
"""

import math
from collections import OrderedDict
from dataclasses import dataclass, field

LONGEST_DOUBLING = 3600.0


@dataclass(slots=True)
class _Pace:
    ended_at: float = -math.inf
    resource_ended_at: float = -math.inf
    """Of the last request that was not for robots.txt."""
    held_until: float = -math.inf
    backoff: float = 0.0
    crawl_delays: dict[str, float] = field(default_factory=dict)
    """By origin, since each scheme and port has its own robots.txt."""


_UNKNOWN = _Pace()


class Pacing:
    def __init__(self, capacity: int = 100_000) -> None:
        self._capacity = capacity
        self._hosts: OrderedDict[str, _Pace] = OrderedDict()
        self._unknown_until = -math.inf

    def free_at(self, host: str, delay: float) -> float:
        pace = self._hosts.get(host, _UNKNOWN)
        gap = max(delay, self.crawl_delay(host))
        return max(max(pace.ended_at, self._unknown_until) + gap, pace.held_until)

    def free_at_across_runs(self, host: str, delay: float, robots_gap: float) -> float:
        """For a delay that outlasts a run. The caller answers for the requests of earlier runs.

        Each run reads robots.txt anew, so only `robots_gap` follows that, or nothing else would get a turn.
        """
        pace = self._hosts.get(host, _UNKNOWN)
        gap = max(delay, self.crawl_delay(host))
        after_robots = max(pace.ended_at, self._unknown_until) + robots_gap
        return max(pace.resource_ended_at + gap, after_robots, pace.held_until)

    def crawl_delay(self, host: str) -> float:
        """The longest that any of the host's origins asks for."""
        return max(self._hosts.get(host, _UNKNOWN).crawl_delays.values(), default=0.0)

    def took_over(self, now: float) -> None:
        """Until now, another fetcher may have been asking any host."""
        self._unknown_until = max(self._unknown_until, now)

    def request_ended(self, host: str, now: float, *, robots: bool = False) -> None:
        pace = self._pace(host)
        pace.ended_at = now
        if not robots:
            pace.resource_ended_at = now

    def throttled(
        self, host: str, now: float, retry_after: float | None, first_wait: float, *, overlaps: bool = False
    ) -> None:
        """Each 429 or 503 in a row doubles the wait. Retry-After can only lengthen it."""
        pace = self._pace(host)
        # Requests that were under way together are turned away together, which counts once.
        if not (overlaps and now < pace.held_until):
            pace.backoff = max(first_wait, min(2 * pace.backoff, LONGEST_DOUBLING))
        pace.held_until = max(pace.held_until, now + max(pace.backoff, retry_after or 0))

    def served(self, host: str) -> None:
        self._pace(host).backoff = 0.0

    def set_crawl_delay(self, host: str, origin: str, seconds: float) -> None:
        delays = self._pace(host).crawl_delays
        if seconds:
            delays[origin] = seconds
        else:
            delays.pop(origin, None)

    def _pace(self, host: str) -> _Pace:
        if host in self._hosts:
            self._hosts.move_to_end(host)
            return self._hosts[host]
        if len(self._hosts) >= self._capacity:
            _, dropped = self._hosts.popitem(last=False)
            self._unknown_until = max(self._unknown_until, dropped.ended_at)
        pace = self._hosts[host] = _Pace()
        return pace
