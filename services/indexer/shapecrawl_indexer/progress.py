"""How far a crawl has come, and when its pass is done. Only reads, so any process may ask."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from shapecrawl_runtime.bus import Bus
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.topics import CRAWLS_CONFIG, IMAGES_FOUND, INDEXER_TOPICS, Topic
from shapecrawl_store.interface import Above, AtMost, In, NotIn, Store, Where
from shapecrawl_store.tables import CRAWLS, HOSTS, LISTINGS, TALLIES, URLS, HostRow, State, TallyRow

_POLL_SECONDS = 0.1
# Long enough for every indexer to have noticed a wider scope.
_CLUSTER_QUIET_SECONDS = 1.0
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Progress:
    fetched: int
    queued: int
    matches: int
    images: int
    errors: int
    refused: int
    filtered: int
    skipped: int
    counts: dict[str, int]
    """By `kind:state` and by `kind:state:reason`."""


async def read_progress(store: Store, crawl: str) -> Progress:
    counts = _summed(await _tallies(store, crawl))

    def in_state(*states: str) -> int:
        return sum(counts[f"{kind}:{state}"] for kind in ("page", "image", "sitemap") for state in states)

    return Progress(
        fetched=counts["page:fetched"],
        queued=in_state("queued"),
        matches=counts["matches"],
        images=counts["image:fetched"],
        errors=in_state("failed", "gone") - counts["sitemap:gone"],
        refused=in_state("refused"),
        filtered=in_state("filtered"),
        skipped=in_state("skipped"),
        counts=dict(counts),
    )


async def held_hosts(store: Store, now: float) -> list[HostRow]:
    """The hosts that are not to be asked until after `now`."""
    held = await store.find(HOSTS, {"held_until": Above(now)}, order=["held_until"], limit=_MOST_ROWS)
    blocked = await store.find(HOSTS, {"blocked": True}, limit=_MOST_ROWS)
    return [host for host in held if not host.blocked] + blocked


async def wait_for_pass(store: Store, bus: Bus, settings: Settings, crawl: str) -> None:
    """Until two looks find no work, with no activity between them and all earlier results applied."""
    while True:
        before = await _tallies(store, crawl)
        if not await _has_work(store, settings, crawl, before):
            await _caught_up(bus, "indexer", (*INDEXER_TOPICS, CRAWLS_CONFIG))
            await asyncio.sleep(_CLUSTER_QUIET_SECONDS if settings.clustered else 0)
            if not await _has_work(store, settings, crawl, before) and await _tallies(store, crawl) == before:
                await _caught_up(bus, "originals", [IMAGES_FOUND])
                return await _listed(store)
        await asyncio.sleep(2 * _POLL_SECONDS)


async def wait_for_added(bus: Bus, store: Store) -> None:
    """Until all that is on `images.found` now has been stored and listed."""
    await _caught_up(bus, "shaper", [IMAGES_FOUND])
    await _caught_up(bus, "originals", [IMAGES_FOUND])
    await _caught_up(bus, "indexer", INDEXER_TOPICS)
    await _listed(store)


async def _tallies(store: Store, crawl: str) -> list[TallyRow]:
    return await store.find(TALLIES, {"crawl": crawl}, order=["id"], limit=_MOST_ROWS)


def _summed(tallies: Sequence[TallyRow]) -> Counter[str]:
    return sum((Counter(row.counts) for row in tallies), Counter())


async def _has_work(store: Store, settings: Settings, crawl: str, tallies: Sequence[TallyRow]) -> bool:
    async def any_url(where: Where) -> bool:
        return bool(await store.find(URLS, {"crawl": crawl, **where}, limit=1))

    # Revisits never end, so a pass does not wait for them. Not as a state, whose index suits this badly.
    new = {"state": NotIn([state for state in get_args(State) if state != "queued"])}
    if await any_url({"queue": "leased", **new}):
        return True
    stored = (await store.get(CRAWLS, [crawl])).get(crawl)
    if stored and stored.config.state in ("stopped", "deleted"):
        return False
    most = stored.config.settings.max_pages if stored else None
    full = most is not None and _summed(tallies)["pages_ever_fetched"] >= most
    horizon = time.time() + settings.horizon
    within_reach = {"host": NotIn([host.id for host in await held_hosts(store, horizon)])}
    # In the order in which a URL moves, so that it cannot slip between two questions.
    return (
        await any_url({"queue": "retry", "due": AtMost(horizon), **new, **within_reach})
        or await any_url({"queue": In(["images"] if full else ["images", "pages"]), **within_reach})
        or await any_url({"queue": "leased", **new})
    )


async def _caught_up(bus: Bus, group: str, topics: Sequence[Topic[Any]]) -> None:
    names = [topic.name for topic in topics]
    ends = await bus.end_offsets(names)
    while True:
        committed = await bus.committed(group, names)
        if all(committed.get(partition, 0) >= end for partition, end in ends.items()):
            return
        await asyncio.sleep(_POLL_SECONDS)


async def _listed(store: Store) -> None:
    """Until the listings that are dirty now have been brought up to date."""
    newest = await store.find(LISTINGS, {"dirty": Above(0)}, order=["-dirty"], limit=1)
    while newest:
        oldest = await store.find(LISTINGS, {"dirty": Above(0)}, order=["dirty"], limit=1)
        if not oldest or oldest[0].dirty > newest[0].dirty:
            return
        await asyncio.sleep(_POLL_SECONDS)
