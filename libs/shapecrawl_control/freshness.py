"""How fresh a crawl's copies are, estimated from a sample of its URLs and their rates of change."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from shapecrawl_store.interface import NotIn, Store
from shapecrawl_store.tables import STATES, URLS, UrlRow

_SAMPLE_SIZE = 1000


@dataclass(frozen=True)
class Freshness:
    freshness: float
    """The share of the copies that are expected to be current. One whose last answer was bad is not."""
    age: float
    """Seconds since a copy went stale, on average. A current one counts as 0."""
    lag: float
    """Seconds that a revisit is overdue, on average. One that is not yet due counts as 0."""
    changed_share: float | None
    """Of the revisits so far; absent before the first."""


async def read_freshness(
    store: Store, crawl: str, now: float, sample: int = _SAMPLE_SIZE
) -> Freshness | None:
    # As a negation, the state leads no planner to its own index, whose rows would all have to be sorted.
    others = NotIn([state for state in STATES if state != "fetched"])
    where = {"surveyed": True, "crawl": crawl, "state": others, "unshown": NotIn([True])}
    rows = await store.find(URLS, where, order=["id"], limit=sample)
    return freshness_of(rows, now)


def freshness_of(sample: Iterable[UrlRow], now: float) -> Freshness | None:
    rows = [row for row in sample if row.state == "fetched" and not row.unshown]
    if not rows:
        return None
    copies = [(max(row.rate or 0, 1e-12), max(now - row.observed_at, 0)) for row in rows]
    chances = [math.exp(-rate * since) for rate, since in copies]
    revisits = sum(row.visits - 1 for row in rows)
    return Freshness(
        freshness=fmean(0 if row.reason else chance for row, chance in zip(rows, chances, strict=True)),
        age=fmean(max(since + math.expm1(-rate * since) / rate, 0) for rate, since in copies),
        lag=fmean(max(now - (next_visit(row) or now), 0) for row in rows),
        changed_share=sum(row.changes for row in rows) / revisits if revisits > 0 else None,
    )


def next_visit(row: UrlRow) -> float | None:
    """When the URL is or was due again, if it is to be."""
    return row.due if row.queue in ("resting", "retry", "revisits") else None
