"""The time between requests to a host. The indexer goes by it, and operators are shown it. No I/O."""

from shapecrawl_store.tables import HostRow

_RESPONSES_PER_DELAY = 2
_LONGEST_ADAPTIVE_DELAY = 30


def delay_of(host: HostRow, least: float) -> float:
    """A least delay of 0 turns the adaptive delay off, but never the site's own."""
    adaptive = min(_RESPONSES_PER_DELAY * host.response_seconds, _LONGEST_ADAPTIVE_DELAY) if least else 0
    return max(least, adaptive, host.crawl_delay, host.least_delay)
