"""How a crawl stands in one word, and what keeps it from its pages.

A pass that is done has not always succeeded. It is `finished` only if nothing here stands in its way.
"""

from dataclasses import dataclass
from typing import Literal

from shapecrawl_control.crawls import CrawlSummary, overall_config
from shapecrawl_control.explain_words import cause_of, hold_cause, seed_remedy
from shapecrawl_control.host_tallies import tallies_on
from shapecrawl_control.progress import has_work, held_hosts
from shapecrawl_control.reports.sight import waits_for_models_since
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables import URLS, HostRow, Queue, UrlRow

State = Literal[
    "running", "waiting", "paused", "stopped", "blocked", "limited", "failed", "incomplete", "finished"
]

MOST_NAMED = 5

_MODELS_PATIENCE = 300
_LOST = ("failed", "gone", "refused", "filtered")
_WAITING: tuple[Queue, ...] = ("ahead", "pages", "images", "retry", "leased")
_BY_ITSELF = "The crawl goes on by itself then."


@dataclass(frozen=True)
class Obstacle:
    kind: Literal["seed", "blocked", "held", "retry", "limit", "examples", "empty", "sight"]
    address: str | None
    """A URL or a host."""
    cause: str
    remedy: str
    until: float | None = None


@dataclass(frozen=True)
class Standing:
    state: State
    obstacles: list[Obstacle]
    """At most `MOST_NAMED` seeds, and as many hosts."""


async def read_standing(store: Store, summary: CrawlSummary, now: float) -> Standing:
    config = summary.config
    seeds, waits = await _lost_seeds(store, summary), await _held_hosts(store, summary, now)
    obstacles = [*seeds, *waits]
    if is_limited := bool(summary.limit and summary.progress.queued):
        cause = f"it has reached its limit {summary.limit}"
        obstacles.insert(0, Obstacle("limit", None, cause, "Raise the limit, and the crawl goes on."))
    if config.state != "running":
        return Standing("paused" if config.state == "paused" else "stopped", obstacles)
    if config.sight and config.sight.problem:
        cause = f"its subject cannot be looked for by sight: {config.sight.problem}"
        return Standing("failed", [Obstacle("sight", None, cause, "Mend that, and give its settings again.")])
    if not summary.done:
        if (await overall_config(store)).state == "paused":
            return Standing("paused", obstacles)
        if now - (await waits_for_models_since(store, config) or now) > _MODELS_PATIENCE:
            remedy = "See that an embedder runs and that the models are on, or turn sight off."
            return Standing(
                "waiting", [Obstacle("sight", None, "the models have not answered", remedy), *obstacles]
            )
        stalls = waits and not await has_work(store, config.name, now, horizon=0)
        return Standing("waiting" if stalls else "running", obstacles)
    if summary.blocked:
        return Standing("blocked", obstacles)
    if is_limited:
        return Standing("limited", obstacles)
    return await _after_pass(store, summary, seeds, waits)


async def _after_pass(
    store: Store, summary: CrawlSummary, seeds: list[Obstacle], waits: list[Obstacle]
) -> Standing:
    config, progress = summary.config, summary.progress
    if config.settings.awaits_examples(config.classifier):
        remedy = "Give other examples, or a topic."
        unread = Obstacle("examples", config.settings.like[0], "no example page could be read", remedy)
        return Standing("failed", [unread, *seeds, *waits])
    if waits:
        return Standing("waiting", [*seeds, *waits])
    if progress.queued:
        where = {"queue": "retry", "crawl": config.name, "state": "queued"}
        rows = await store.find(URLS, where, order=["due"], limit=1)
        retries = [Obstacle("retry", row.url, cause_of(row), _BY_ITSELF, row.due) for row in rows]
        return Standing("waiting", [*seeds, *retries])
    if progress.fetched or progress.images:
        return Standing("incomplete" if seeds else "finished", seeds)
    if not progress.counts:
        remedy = "Its seeds may still be on their way. If this lasts, add one."
        return Standing("waiting", [Obstacle("empty", None, "it has no address to fetch", remedy)])
    circling = [
        Obstacle("seed", row.url, f"it redirects to {row.location}, which gave no page", "Check the address.")
        for row in await _seeds(store, config.name, "redirected")
    ]
    return Standing("failed", seeds or circling)


async def _seeds(store: Store, crawl: str, state: str) -> list[UrlRow]:
    where = {"seed": True, "crawl": crawl, "state": state}
    return await store.find(URLS, where, order=["id"], limit=MOST_NAMED)


async def _lost_seeds(store: Store, summary: CrawlSummary) -> list[Obstacle]:
    """Where a seed's redirects end is a seed too."""
    counts = summary.progress.counts
    states = [state for state in _LOST if any(name.endswith(f":{state}") for name in counts)]
    rows = [row for state in states for row in await _seeds(store, summary.config.name, state)]
    return [Obstacle("seed", row.url, cause_of(row), seed_remedy(row)) for row in rows[:MOST_NAMED]]


async def _held_hosts(store: Store, summary: CrawlSummary, now: float) -> list[Obstacle]:
    """Those with the most waiting URLs. A site that blocks the crawler is told of as a trouble."""
    held = {one.id: one for one in await held_hosts(store, now) if one.blocked or one.held_for != "denied"}
    crawl = summary.config.name
    tallies = await tallies_on(store, crawl, held)
    # A block holds revisits back too, and for good.
    waiting = {host for host, tally in tallies.items() if tally.queued or held[host].blocked}
    if len(waiting) < MOST_NAMED and (others := tallies.keys() - waiting):
        where = {"crawl": crawl, "queue": In(_WAITING), "host": In(others)}
        waiting.update(host for (host,) in await store.count(URLS, where, by=["host"]))
    named = sorted(waiting, key=lambda host: (-tallies[host].queued, host))[:MOST_NAMED]
    return [_hold(held[host]) for host in named]


def _hold(host: HostRow) -> Obstacle:
    if host.blocked:
        return Obstacle("blocked", host.id, "an operator has blocked it", "Unblock it to go on.")
    remedy = _BY_ITSELF
    if host.held_for == "throttled":
        remedy += " A longer delay makes this rarer."
    elif host.held_for in ("dns", "connect", "tls", "timeout"):
        remedy += " Check the address, and that the site is up."
    return Obstacle("held", host.id, hold_cause(host.held_for), remedy, host.held_until)
