"""What became of a URL in each crawl, as the store tells it."""

from collections.abc import Collection
from dataclasses import dataclass

from shapecrawl_control.crawls import overall_config, stored_crawls
from shapecrawl_control.explain_words import (
    Wait,
    as_gone,
    hold_sentence,
    never_seen,
    sentences,
    trouble_sentence,
)
from shapecrawl_control.freshness import next_visit
from shapecrawl_control.host_troubles import Trouble, trouble_of
from shapecrawl_control.hosts import Hold, hold_of
from shapecrawl_control.limits import limit_reached
from shapecrawl_control.progress import read_progress
from shapecrawl_store.interface import Above, AtMost, Store
from shapecrawl_store.tables import HOSTS, PAGES, READY_QUEUES, SIGHTINGS, URLS, UrlRow, fallback_id, url_id
from shapecrawl_web.image_urls import typed_url
from shapecrawl_web.urls import host_of


@dataclass(frozen=True)
class Observation:
    """A stretch between visits. Visits in a row that found no change make one stretch."""

    since: float
    until: float
    changed: bool


@dataclass(frozen=True)
class Fate:
    crawl: str
    kind: str
    state: str
    reason: str
    detail: str
    unshown: bool
    """An image URL that no page shows any more."""
    http_status: int | None
    visited_at: float | None
    visits: int
    changes: int
    history: list[Observation]
    changes_a_day: float | None
    next_visit: float | None
    ahead: int | None
    """The URLs of its crawl, kind and host that go before it, while it waits for its turn."""
    seed: bool
    found_on: str | None
    redirects_to: str | None
    duplicate_of: str | None
    explanation: list[str]


@dataclass(frozen=True)
class UrlReport:
    url: str
    hold: Hold | None
    trouble: Trouble | None
    crawls: list[Fate]
    similar: list[str]
    """Other spellings that a crawl knows, if none knows this one."""
    explanation: list[str]


async def explain_typed(store: Store, typed: str, now: float) -> UrlReport:
    """Without a scheme, either one is meant."""
    report = await explain_url(store, typed_url(typed), now)
    rest = report.url.partition("://")[2]
    twins = [other for other in report.similar if other.partition("://")[2] == rest]
    return await explain_url(store, twins[0], now) if twins and "://" not in typed else report


async def explain_url(store: Store, url: str, now: float) -> UrlReport:
    """`url` is in canonical form."""
    configs, host = await stored_crawls(store), host_of(url)
    host_row = (await store.get(HOSTS, [host])).get(host)
    hold, all_paused = hold_of(host_row, now), (await overall_config(store)).state != "running"
    fates = []
    for row in map(as_gone, await _rows(store, configs, [url])):
        config = configs[row.crawl]
        limit = limit_reached(config, (await read_progress(store, row.crawl)).counts, now)
        wait = Wait(await _ahead(store, row), limit, all_paused)
        fates.append(
            Fate(
                crawl=row.crawl,
                kind=row.kind,
                state=row.state,
                reason=row.reason,
                detail=row.detail,
                unshown=row.unshown,
                http_status=row.http_status,
                visited_at=row.visited_at,
                visits=row.visits,
                changes=row.changes,
                history=_history(row),
                changes_a_day=None if row.rate is None else row.rate * 86_400,
                next_visit=next_visit(row),
                ahead=wait.ahead,
                seed=row.seed,
                found_on=row.page,
                redirects_to=row.location if row.state == "redirected" else None,
                duplicate_of=row.duplicate_of,
                explanation=[*sentences(row, config, wait), *await _stand_in(store, row)],
            )
        )
    similar = [] if fates else sorted({row.url for row in await _rows(store, configs, _spellings(url))})
    remarks = [] if fates else list(never_seen(similar, host_row))
    trouble = trouble_of(host_row)
    if trouble:
        remarks.append(trouble_sentence(trouble))
    if hold:
        remarks.append(hold_sentence(host, hold))
    return UrlReport(url, hold, trouble, fates, similar, remarks)


async def _stand_in(store: Store, row: UrlRow) -> list[str]:
    """What the page where it was found has in its place."""
    key = url_id(row.crawl, row.page or "")
    page = (await store.get(PAGES, [key])).get(key)
    if page is None or row.url not in page.alternatives:
        return []
    ids = [fallback_id(page, row.url, other) for other in page.alternatives[row.url]]
    sightings = await store.get(SIGHTINGS, ids)
    tried = [sightings[key].image_url for key in ids if key in sightings]
    return [f"Another rendition of the picture is asked for in its place: {url}" for url in tried[-1:]]


def _history(row: UrlRow) -> list[Observation]:
    stretches, until = [], row.observed_at
    for seconds in reversed(row.history):
        stretches.append(Observation(until - abs(seconds), until, seconds > 0))
        until -= abs(seconds)
    return stretches[::-1]


async def _rows(store: Store, crawls: Collection[str], urls: Collection[str]) -> list[UrlRow]:
    rows = await store.get(URLS, [url_id(crawl, url) for crawl in crawls for url in urls])
    return sorted(rows.values(), key=lambda row: row.crawl)


async def _ahead(store: Store, row: UrlRow) -> int | None:
    if row.queue not in READY_QUEUES:
        return None
    queue = {"crawl": row.crawl, "queue": row.queue, "host": row.host}
    better = await store.count(URLS, {**queue, "priority": Above(row.priority)})
    older = await store.count(URLS, {**queue, "priority": row.priority, "due": AtMost(row.due)})
    return sum(better.values()) + max(sum(older.values()) - 1, 0)


def _spellings(url: str) -> set[str]:
    bare = url.partition("://")[2].removeprefix("www.").removesuffix("index.html").removesuffix("/")
    return {
        f"{scheme}://{www}{bare}{end}"
        for scheme in ("http", "https")
        for www in ("", "www.")
        for end in ("", "/", "/index.html")
    }
