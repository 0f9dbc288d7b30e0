"""How far a crawl has come, whether it has work left, and its figures over time.

It only reads, so any process may ask.
"""

from collections import Counter
from dataclasses import dataclass
from typing import get_args

from shapecrawl_control.freshness import read_freshness
from shapecrawl_control.limits import holds_images, limit_reached
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.pages import UNJUDGED
from shapecrawl_store.interface import Above, AtMost, In, NotIn, Store, Where
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import (
    CRAWLS,
    HISTORY,
    HOSTS,
    TALLIES,
    URLS,
    HistoryRow,
    HostRow,
    State,
    TallyRow,
)
from shapecrawl_store.tables.sight import UNJUDGED_IMAGES

_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Progress:
    fetched: int
    queued: int
    matches: int
    images: int
    errors: int
    """URLs that failed, are gone or are in doubt."""
    in_doubt: int
    """URLs whose copy is kept, though their last answer was bad."""
    refused: int
    filtered: int
    skipped: int
    bytes: int
    counts: Counter[str]
    """By `kind:state` and by `kind:state:reason`."""


async def read_progress(store: Store, crawl: str) -> Progress:
    return progress_of(
        sum((Counter(row.counts) for row in await read_counters(store, crawl)), Counter[str]())
    )


def progress_of(counts: Counter[str]) -> Progress:
    def in_state(*states: str) -> int:
        return sum(counts[f"{kind}:{state}"] for kind in ("page", "image", "sitemap") for state in states)

    in_doubt = sum(
        urls for name, urls in counts.items() if ":fetched:" in name and not name.endswith(UNJUDGED)
    )
    return Progress(
        fetched=counts["page:fetched"],
        queued=in_state("queued"),
        matches=counts["matches"],
        images=counts["image:fetched"],
        errors=in_state("failed", "gone") - counts["sitemap:gone"] + in_doubt,
        in_doubt=in_doubt,
        refused=in_state("refused"),
        filtered=in_state("filtered"),
        skipped=in_state("skipped"),
        bytes=counts["bytes"],
        counts=counts,
    )


async def held_hosts(store: Store, now: float) -> list[HostRow]:
    """The hosts that are not to be asked until after `now`."""
    held = await store.find(HOSTS, {"held_until": Above(now)}, order=["held_until"], limit=_MOST_ROWS)
    blocked = await store.find(HOSTS, {"blocked": True}, limit=_MOST_ROWS)
    return [host for host in held if not host.blocked] + blocked


async def read_config(store: Store, crawl: str) -> CrawlConfig:
    row = (await store.get(CRAWLS, [crawl])).get(crawl)
    return row.config if row else CrawlConfig(name=crawl)


async def read_counters(store: Store, crawl: str) -> list[TallyRow]:
    return await store.find(TALLIES, {"crawl": crawl}, order=["id"], limit=_MOST_ROWS)


async def has_work(store: Store, crawl: str, now: float, horizon: float) -> bool:
    """Whether a first visit is under way, or can start within `horizon` seconds."""

    async def any_url(where: Where) -> bool:
        return bool(await store.find(URLS, {"crawl": crawl, **where}, limit=1))

    config = await read_config(store, crawl)
    if config.state == "deleted":
        return False
    # Revisits never end, so a pass does not wait for them. Not as a state, whose index suits this badly.
    new = {"state": NotIn([state for state in get_args(State) if state != "queued"])}
    if await any_url({"queue": "leased", **new}):
        return True
    if config.sight and config.sight.problem:
        return False
    if config.state != "stopped" and await store.find(UNJUDGED_IMAGES, {"crawl": crawl}, limit=1):
        return True
    limit = limit_reached(config, (await read_progress(store, crawl)).counts, now)
    if config.state == "stopped" or holds_images(limit):
        return False
    if config.settings.awaits_examples(config.classifier):
        return config.is_learning
    put_off = ["reserve", *([] if config.sees and config.settings.sample else ["unsampled"])]
    within_reach = {"host": NotIn([host.id for host in await held_hosts(store, now + horizon)])}
    # In the order in which a URL moves, so that it cannot slip between two questions.
    return (
        await any_url({"queue": "retry", "due": AtMost(now + horizon), **new, **within_reach})
        or await any_url(
            {"queue": In([*put_off, "ahead", "images", *([] if limit else ["pages"])]), **within_reach}
        )
        or await any_url({"queue": "leased", **new})
        or await any_url({"queue": "leased", "ahead": True})
    )


MOST_POINTS = 300
# Small, since a young crawl gets a point each second.
_SAMPLE_SIZE = 200


async def read_history(store: Store, crawl: str) -> list[HistoryRow]:
    return await store.find(HISTORY, {"crawl": crawl}, order=["at"], limit=2 * MOST_POINTS)


async def point_now(store: Store, crawl: str, now: float) -> HistoryRow:
    progress, estimate = (
        await read_progress(store, crawl),
        await read_freshness(store, crawl, now, _SAMPLE_SIZE),
    )
    judged = progress.fetched and (await read_config(store, crawl)).settings.has_subject
    return HistoryRow(
        row_id(crawl, repr(now)),
        crawl,
        now,
        progress.fetched,
        progress.images,
        harvest_rate=min(progress.matches / progress.fetched, 1) if judged else None,
        freshness=estimate.freshness if estimate else None,
    )
