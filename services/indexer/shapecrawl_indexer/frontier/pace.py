"""A host's pace: its window of tasks, and how long it is left alone after failures. No I/O."""

import math
from dataclasses import replace
from typing import NamedTuple

from shapecrawl_control.host_delay import at_once_of, delay_of
from shapecrawl_schemas.urls import Fetch, UrlStatus
from shapecrawl_store.tables import HostRow

PARK_AFTER_FAILURES = 5
PARKED_SECONDS = 3600
LONGEST_HOLD = 86_400

_SECONDS_OF_WORK = 3
_WIDEST_WINDOW = 128
_UNKNOWN_RESPONSE_SECONDS = 1.5
_UNREACHABLE = {"dns", "connect", "tls", "timeout"}
_NOT_YET = {"throttled", "robots_unavailable"}
HOSTS_FAULTS = (*_NOT_YET, *_UNREACHABLE)


class Window(NamedTuple):
    """How many tasks a host may have out, and from when on."""

    tasks: int
    ready_at: float = 0


def window_of(host: HostRow, least: float, free_at: float) -> Window:
    """Seconds of work at the host's pace. `free_at` is when the fetcher could next ask it."""
    if host.blocked:
        return Window(1, math.inf)
    at_once = at_once_of(host)
    per_task = delay_of(host, least) + (host.response_seconds or _UNKNOWN_RESPONSE_SECONDS) / at_once
    troubled = host.failures or host.ailing_since or host.denied_since
    tasks = 1 if troubled else min(math.ceil(_SECONDS_OF_WORK / per_task), _WIDEST_WINDOW)
    if at_once > 1:
        tasks = max(tasks, 2 * at_once)
    return Window(tasks, max(host.held_until, free_at - _SECONDS_OF_WORK))


def after_answer(host: HostRow, fetch: Fetch) -> HostRow:
    """What a request tells of the host's speed and of its wishes."""
    crawl_delay = host.crawl_delay if fetch.crawl_delay is None else fetch.crawl_delay
    seconds = host.response_seconds
    if fetch.http_status is not None:
        seconds = max(0.7 * seconds + 0.3 * fetch.seconds if seconds else fetch.seconds, 0.001)
    return replace(host, crawl_delay=crawl_delay, response_seconds=seconds)


def is_hosts_fault(status: UrlStatus) -> bool:
    answered = status.fetch is not None and status.fetch.http_status is not None
    return status.outcome == "failed" and (
        status.reason in _NOT_YET or (status.reason in _UNREACHABLE and not answered)
    )


def after_failure(host: HostRow, status: UrlStatus, first_wait: float) -> HostRow:
    """Back off by doubling, or for as long as the host asked; park a host that keeps failing."""
    # Tasks that were out when the host was put on hold are part of the same failure.
    failures = host.failures + (status.at >= host.held_until)
    if failures < PARK_AFTER_FAILURES:
        wait = first_wait * 2 ** max(failures - 1, 0)
    else:
        wait = min(PARKED_SECONDS * 2 ** min(failures - PARK_AFTER_FAILURES, 10), LONGEST_HOLD)
    until = max(host.held_until, status.at + wait, status.not_before or 0)
    asked = max(host.asked_until, status.not_before or 0)
    return replace(host, failures=failures, held_until=until, held_for=status.reason, asked_until=asked)


def unblocked(host: HostRow, now: float) -> HostRow:
    """Our own waits end. One that the site asked for stands, as it does in the fetcher."""
    host = replace(host, blocked=False, failures=0)
    if host.held_for == "crawl_delay":
        return host
    if host.asked_until > now:
        return replace(host, held_until=host.asked_until, held_for="throttled")
    return replace(host, held_until=0, held_for="")


def given_another_chance(host: HostRow) -> HostRow:
    """A new seed ends the wait for a host that was unreachable, but never a wait that it asked for."""
    return replace(host, failures=0, held_until=0, held_for="") if host.held_for in _UNREACHABLE else host
