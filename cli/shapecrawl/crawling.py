"""One pass of a crawl: submit it, show its progress, and say how it ended."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from shapecrawl import terminal
from shapecrawl.live_line import live_line
from shapecrawl.pipeline import Pipeline
from shapecrawl.seeds import explain, stored_seeds, unfetched
from shapecrawl.terminal import counted
from shapecrawl_indexer.progress import Progress, held_hosts, read_progress, wait_for_pass
from shapecrawl_runtime.errors import ShapecrawlError
from shapecrawl_runtime.patience import patiently
from shapecrawl_runtime.urls import host_of
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG, URLS_STATUS
from shapecrawl_schemas.urls import Discovery, UrlStatus
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables import READY_QUEUES, URLS

_SEED_BATCH = 500
_REFRESH_SECONDS = 0.5
_RATE_SECONDS = 10
_MOST_LISTED = 10


async def submit(pipeline: Pipeline, name: str, settings: CrawlSettings, seeds: Sequence[str]) -> None:
    now, revision = time.time(), pipeline.crawls.current(name).revision + 1
    config = CrawlConfig(name=name, revision=revision, state="running", settings=settings, changed_at=now)
    await pipeline.bus.publish([encode(CRAWLS_CONFIG, name, config)])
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
            await patiently("command", partial(wait_for_pass, store, pipeline.bus, pipeline.settings, name))
            display.cancel()
    after = await read_progress(store, name)
    await _report_held_hosts(store, name)
    advanced = after.fetched > before.fetched or after.images > before.images
    if not seeds and not after.fetched and not after.images:
        seeds = await stored_seeds(store, name, _MOST_LISTED)
    await _report_seeds(pipeline, name, seeds, advanced)
    terminal.note(f"Done in {time.monotonic() - started:.1f} s: {describe(after)}")
    if remark := _remark(settings, after, advanced):
        terminal.note(remark)


def describe(progress: Progress) -> str:
    return (
        f"{progress.fetched:,} fetched, {progress.queued:,} queued, {progress.matches:,} matches, "
        f"{counted(progress.images, 'image')}, {counted(progress.errors, 'error')}"
    )


async def _report_held_hosts(store: Store, name: str) -> None:
    now = time.time()
    held = {host.id: host for host in await held_hosts(store, now)}
    where = {"crawl": name, "queue": In([*READY_QUEUES, "retry"]), "host": In(held)}
    lines = []
    for (host_name,), waiting in sorted((await store.count(URLS, where, by=["host"])).items()):
        host = held[host_name]
        state = "blocked" if host.blocked else f"parked for {host.held_until - now:,.0f} s ({host.held_for})"
        lines.append(f"{host_name} is {state}, with {counted(waiting, 'URL')} left for a later run.")
    for line in _first_few(lines):
        terminal.warn(line)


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
        return "Nothing was due: this crawl had already been through these pages. A new --name starts afresh."
    if settings.images and not progress.images:
        return (
            f"No image was kept ({progress.filtered:,} filtered, {progress.refused:,} refused). "
            "`shapecrawl status` counts the reasons; see also --min-size and --topic."
        )
    return None


def _first_few(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_LISTED
    return [*lines[:_MOST_LISTED], f"And {rest:,} more like these."] if rest > 0 else lines
