"""Redirects that lead round to where they began, but set a cookie on the way."""

from shapecrawl_indexer.urls import outlinks, transitions
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import URLS, UrlRow, url_id

_MOST_VISITS = 3
_LONGEST_TRIP = 5


async def next_stop(store: Store, row: UrlRow, target: str) -> UrlRow | None:
    """The target's row, if it is on a round trip and may be asked again."""
    trip: list[UrlRow] = []
    url: str | None = target
    while url and url != row.url and len(trip) < _LONGEST_TRIP:
        key = url_id(row.crawl, url)
        stop = (await store.get(URLS, [key])).get(key)
        if stop is None:
            return None
        trip.append(stop)
        if stop.missing:
            # A revisit has set out from here, and its redirect is not yet believed.
            return trip[0] if stop.reason == "redirected" else None
        url = outlinks.target_of(url, stop.location) if stop.location else None
    if not trip or url != row.url:
        return None
    # The count ends a true loop, whatever the fetchers remember of it.
    return trip[0] if row.state == "fetched" or trip[0].visits < _MOST_VISITS else None


def asked_again(row: UrlRow) -> UrlRow:
    if row.queue not in ("resting", "revisits"):
        return row
    return transitions.sent_ahead(row) if row.state == "fetched" else transitions.queued_again(row)
