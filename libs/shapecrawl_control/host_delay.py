"""The time between requests to a host. The indexer goes by it, and operators are shown it. No I/O."""

from shapecrawl_store.tables import HostRow

_RESPONSES_PER_DELAY = 2
_LONGEST_ADAPTIVE_DELAY = 30


def at_once_of(host: HostRow) -> int:
    """What an operator allows, unless a Crawl-delay, a slowing or trouble with the host says otherwise."""
    troubled = host.failures or host.ailing_since or host.denied_since
    return 1 if host.crawl_delay or host.least_delay or troubled else host.at_once


def delay_of(host: HostRow, least: float) -> float:
    """A least delay of 0 turns the adaptive delay off, but never the site's own."""
    if (at_once := at_once_of(host)) > 1:
        return least / at_once
    adaptive = min(_RESPONSES_PER_DELAY * host.response_seconds, _LONGEST_ADAPTIVE_DELAY) if least else 0
    return max(least, adaptive, host.crawl_delay, host.least_delay)
