"""One pass of a crawl: submit it, show its progress, and say how it ended."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import partial

from shapecrawl import terminal
from shapecrawl.live_line import live_line
from shapecrawl.overview import left_out
from shapecrawl.pipeline import Pipeline
from shapecrawl.seeds import explain, stored_seeds, unfetched
from shapecrawl.terminal import counted
from shapecrawl_indexer.pace import PARK_AFTER_FAILURES
from shapecrawl_indexer.progress import Progress, held_hosts, read_progress, wait_for_pass
from shapecrawl_runtime.crawls import Crawls
from shapecrawl_runtime.errors import ShapecrawlError
from shapecrawl_runtime.patience import patiently
from shapecrawl_runtime.urls import host_of
from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlSettings
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import URLS_STATUS
from shapecrawl_schemas.urls import Discovery, UrlStatus
from shapecrawl_search.requests import CrawlChange, Requests
from shapecrawl_store.interface import In, Store
from shapecrawl_store.outlook import read_outlook
from shapecrawl_store.tables import READY_QUEUES, URLS

_SEED_BATCH = 500
_REFRESH_SECONDS = 0.5
_FOLLOW_SECONDS = 3
_RATE_SECONDS = 10
_MOST_LISTED = 10


async def submit(pipeline: Pipeline, name: str, settings: CrawlSettings, seeds: Sequence[str]) -> None:
    change = CrawlChange(name=name, state="running", settings=settings)
    config = await Requests(pipeline.bus, pipeline.store).change(change)
    now, revision = config.changed_at, config.revision
    found = partial(
        UrlStatus, crawl=name, revision=revision, outcome="discovered", at=now, discovery=Discovery(seed=True)
    )
    for start in range(0, len(seeds), _SEED_BATCH):
        batch = seeds[start : start + _SEED_BATCH]
        await pipeline.bus.publish([encode(URLS_STATUS, host_of(url), found(url=url)) for url in batch])
    await pipeline.crawls.at_revision(name, revision)


async def crawl_pass(pipeline: Pipeline, name: str, settings: CrawlSettings, seeds: Sequence[str]) -> None:
    store, started = pipeline.store, time.monotonic()
    before = await read_progress(store, name)
    with live_line() as show:
        async with asyncio.TaskGroup() as tasks:
            display = tasks.create_task(_keep_showing(pipeline, name, show))
            await submit(pipeline, name, settings, seeds)
            pauses = tasks.create_task(_keep_telling_pauses(pipeline.crawls, name))
            await patiently("command", partial(wait_for_pass, store, pipeline.bus, pipeline.settings, name))
            display.cancel()
            pauses.cancel()
    after = await read_progress(store, name)
    await _report_held_hosts(store, name)
    _report_left_out(after)
    advanced = after.fetched > before.fetched or after.images > before.images
    if not seeds and not after.fetched and not after.images:
        seeds = await stored_seeds(store, name, _MOST_LISTED)
    await _report_seeds(pipeline, name, seeds, advanced)
    terminal.note(f"Done in {time.monotonic() - started:.1f} s: {describe(after)}")
    if remark := _remark(settings, after, advanced):
        terminal.note(remark)


async def follow(pipeline: Pipeline, name: str) -> None:
    """Show how fresh the crawl is, until cancelled."""
    terminal.note("Following: each URL is revisited as often as its changes deserve. Ctrl-C ends this.")
    with live_line() as show:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_keep_telling_pauses(pipeline.crawls, name))
            while True:
                show(await patiently("command", partial(_describe_freshness, pipeline.store, name)))
                await asyncio.sleep(_FOLLOW_SECONDS)


async def _describe_freshness(store: Store, name: str) -> str:
    line = describe(await read_progress(store, name))
    if outlook := await read_outlook(store, name, time.time()):
        line += f", {outlook.freshness:.0%} fresh"
    return line


def describe(progress: Progress) -> str:
    return (
        f"{progress.fetched:,} fetched, {progress.queued:,} queued, {progress.matches:,} matches, "
        f"{counted(progress.images, 'image')}, {counted(progress.errors, 'error')}"
    )


def _report_left_out(progress: Progress) -> None:
    reasons: Counter[str] = Counter()
    for kind, state, reason, urls in left_out(progress):
        # Most sites have no sitemap, and nobody asked for the one that we guessed.
        if (kind, state) != ("sitemap", "gone"):
            reasons[reason] += urls
    if reasons:
        listed = ", ".join(f"{urls:,} {reason}" for reason, urls in reasons.most_common())
        terminal.note(
            f"Left out {counted(reasons.total(), 'URL')}: {listed}. `shapecrawl why URL` explains one."
        )


async def _keep_telling_pauses(crawls: Crawls, name: str) -> None:
    told = ""
    while True:
        pause = ""
        if crawls.current(ALL_CRAWLS).state == "paused":
            pause = "Everything is paused. This crawl waits for `shapecrawl resume`."
        elif crawls.current(name).state == "paused":
            pause = f"The crawl {name} is paused, and waits for `shapecrawl resume {name}`."
        if pause != told:
            terminal.note(pause or "The pause is over.")
            told = pause
        await asyncio.sleep(_REFRESH_SECONDS)


async def _report_held_hosts(store: Store, name: str) -> None:
    now = time.time()
    held = {host.id: host for host in await held_hosts(store, now)}
    where = {"crawl": name, "queue": In([*READY_QUEUES, "retry"]), "host": In(held)}
    backlogs = await store.count(URLS, where, by=["host"])
    # A dead host may have used up all its URLs' tries.
    dead = [host.id for host in held.values() if host.failures >= PARK_AFTER_FAILURES]
    failed = await store.count(URLS, {"crawl": name, "state": "failed", "host": In(dead)}, by=["host"])
    lines = []
    for (host_name,), waiting in sorted((dict.fromkeys(failed, 0) | backlogs).items()):
        host = held[host_name]
        state = "blocked" if host.blocked else f"parked for {host.held_until - now:,.0f} s ({host.held_for})"
        lines.append(f"{host_name} is {state}, with {counted(waiting, 'URL')} left for a later run.")
    for line in _first_few(lines):
        terminal.warn(line)
    if len(lines) > _MOST_LISTED:
        terminal.note("`shapecrawl host list` shows them all.")


async def _keep_showing(pipeline: Pipeline, name: str, show: Callable[[str], None]) -> None:
    samples: deque[tuple[float, int]] = deque(maxlen=round(_RATE_SECONDS / _REFRESH_SECONDS))
    while True:
        progress = await patiently("command", partial(read_progress, pipeline.store, name))
        now, done = time.monotonic(), progress.fetched + progress.images
        samples.append((now, done))
        then, done_then = samples[0]
        show(f"{describe(progress)}, {max(done - done_then, 0) / (now - then or 1):.1f}/s")
        await asyncio.sleep(_REFRESH_SECONDS)


async def _report_seeds(pipeline: Pipeline, name: str, seeds: Sequence[str], advanced: bool) -> None:
    ends = await unfetched(pipeline.store, name, seeds)
    lines = _first_few([explain(seed, end) for seed, end in ends.items()])
    if ends and len(ends) == len(seeds) and not advanced:
        raise ShapecrawlError("\n".join(["The crawl found nothing.", *map(terminal.harmless, lines)]))
    for line in lines:
        terminal.warn(line)


def _remark(settings: CrawlSettings, progress: Progress, advanced: bool) -> str | None:
    if settings.max_pages and progress.fetched >= settings.max_pages:
        return f"The crawl has reached --max-pages {settings.max_pages}. Raise it to go on."
    if not advanced:
        return (
            "Nothing was due for a first visit. --follow keeps the pages fresh; a new --name starts afresh."
        )
    if settings.images and not progress.images:
        return (
            f"No image was kept ({progress.filtered:,} filtered, {progress.refused:,} refused). "
            "`shapecrawl status` counts the reasons; see also --min-size and --topic."
        )
    return None


def _first_few(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_LISTED
    return [*lines[:_MOST_LISTED], f"And {rest:,} more like these."] if rest > 0 else lines
