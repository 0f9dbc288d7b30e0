"""One pass of a crawl: submit it, show its progress, and say how it ended."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from shapecrawl.actions.example_report import report_examples
from shapecrawl.actions.host_report import host_warnings
from shapecrawl.actions.jobs import JobWatch, report_failures
from shapecrawl.actions.rendering import report_rendering, tell_of_missing_renderer
from shapecrawl.base import terminal
from shapecrawl.base.live_line import live_line
from shapecrawl.base.terminal import counted
from shapecrawl.modes.pipeline import Pipeline
from shapecrawl_control.client import ControlClient
from shapecrawl_control.completion import wait_for_pass
from shapecrawl_control.crawls import left_out
from shapecrawl_control.explain_words import limit_sentence
from shapecrawl_control.freshness import read_freshness
from shapecrawl_control.host_troubles import pages_denied, troubles_of_crawl
from shapecrawl_control.jobs import failed_jobs, grouped
from shapecrawl_control.limits import holds_images, limit_reached
from shapecrawl_control.progress import Progress, read_config, read_progress
from shapecrawl_control.reports.seeds import explain, stored_seeds, unfetched
from shapecrawl_control.reprocessing import last_change_of_outlines
from shapecrawl_control.requests import CrawlChange
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlConfig, CrawlSettings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.pages import JUDGING_FAILED, NOT_SAMPLED
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import LISTINGS

_REFRESH_SECONDS = 0.5
_FOLLOW_SECONDS = 3
_RATE_SECONDS = 10
_MOST_LISTED = 10


@dataclass
class Pass:
    start: CrawlChange
    began_at: float
    held_before: tuple[int, int]
    """Pages and images."""
    rejudges: bool
    failed_before: set[tuple[str, float]]
    """The ids and times of the jobs on stored images that had failed already."""
    judging_failures: int = 0
    """Those of earlier passes."""
    jobs_failed: bool = False
    jobs_left: bool = False
    """Nobody was there to do them."""

    @classmethod
    async def begin(cls, store: Store, start: CrawlChange) -> Self:
        stored, before = await read_config(store, start.name), await read_progress(store, start.name)
        held = (0, 0) if stored.state == "deleted" else (before.fetched, before.images)
        rejudges = warn_of_rejudging(stored, start.settings or stored.settings, held[0])
        failed = {(row.id, row.asked_at) for row in await failed_jobs(store)}
        return cls(start, time.monotonic(), held, rejudges, failed, _judging_failures(before))

    async def watch(
        self,
        store: Store,
        bus: Bus | None,
        settings: Settings,
        submit: Callable[[], Awaitable[object]],
        *,
        follows: bool = False,
    ) -> bool:
        """`submit` returns once the indexer has the crawl. False if an operator ended it, or no model came.

        A site's block is an error, unless the command `follows` and so has more to do.
        """
        name = self.start.name
        jobs = JobWatch(store, settings, here=bool(bus) and not settings.clustered)
        with live_line() as show:
            async with asyncio.TaskGroup() as tasks:
                display = tasks.create_task(_keep_showing(store, name, show))
                await retry_while_unavailable("command", submit)
                pauses = tasks.create_task(_keep_telling_pauses(store, name))
                renderers = (
                    tasks.create_task(tell_of_missing_renderer(bus)) if bus and settings.clustered else None
                )
                done = tasks.create_task(
                    retry_while_unavailable("command", partial(wait_for_pass, store, bus, settings, name))
                )
                stuck = tasks.create_task(jobs.until_nobody_judges(name))
                await asyncio.wait([done, stuck], return_when=asyncio.FIRST_COMPLETED)
                self.jobs_left = done.cancel()
                stuck.cancel()
                display.cancel()
                if renderers:
                    renderers.cancel()
                pauses.cancel()
        if await _report_end_by_operator(store, name):
            return False
        if self.jobs_left:
            terminal.note(f"Left waiting: {describe(await read_progress(store, name))}")
            return False
        await self._finish_jobs(jobs)
        await self._report(store, name, follows)
        return True

    async def _finish_jobs(self, jobs: JobWatch) -> None:
        self.jobs_left = not await jobs.wait_for_urgent() or not await self._follow_outlines(jobs)
        failed = await failed_jobs(jobs.store)
        listings = await jobs.store.get(LISTINGS, {row.sha256 for row in failed})
        own = {sha256 for sha256, row in listings.items() if self.start.name in row.appearances.crawls}
        failed = [row for row in failed if row.sha256 in own]
        report_failures(grouped(failed))
        # An image that no model can read must not fail every later pass.
        self.jobs_failed = any((row.id, row.asked_at) not in self.failed_before for row in failed)
        await jobs.mention_backlog()

    async def _follow_outlines(self, jobs: JobWatch) -> bool:
        """Until its stored images have the level that it was last given. False if some were left."""
        asked = await last_change_of_outlines(jobs.store, self.start.name)
        if asked and not await jobs.wait_for_reprocessing(asked.id):
            return False
        asked = await last_change_of_outlines(jobs.store, self.start.name)
        if asked and asked.problem:
            terminal.warn(f"The stored images keep their outlines: {asked.problem}.")
        return True

    def _report_sight(self, progress: Progress) -> None:
        if unsampled := progress.counts[f"image:skipped:{NOT_SAMPLED}"]:
            terminal.note(
                f"Where no picture showed the subject, {counted(unsampled, 'image')} went unfetched. "
                "--no-sample fetches and judges them too."
            )
        if failed := _judging_failures(progress):
            terminal.warn(f"{counted(failed, 'image')} could not be judged by sight, and went unlisted.")
        self.jobs_failed |= failed > self.judging_failures

    async def _report(self, store: Store, name: str, follows: bool) -> None:
        config, after = await read_config(store, name), await read_progress(store, name)
        if config.sight and config.sight.problem:
            raise ShapecrawlError(
                f"The crawl's subject cannot be looked for by sight: {config.sight.problem}."
            )
        await _report_hosts(store, name)
        await report_examples(store, name)
        _report_left_out(after)
        self._report_sight(after)
        report_rendering(config.settings, after)
        advanced = after.fetched > self.held_before[0] or after.images > self.held_before[1] or self.rejudges
        limit, seeds = limit_reached(config, after.counts, time.time()), self.start.seeds
        if not seeds and not after.fetched and not after.images:
            seeds = await stored_seeds(store, name, _MOST_LISTED)
        await _report_seeds(store, name, seeds, advanced or holds_images(limit))
        summary = f"{time.monotonic() - self.began_at:.1f} s: {describe(after)}"
        denied = await pages_denied(store, config, await troubles_of_crawl(store, name))
        if denied and not limit:
            terminal.note(f"Ended after {summary}")
            _report_block(denied, follows)
            return
        terminal.note(f"{'Ended after' if self.jobs_failed or self.jobs_left else 'Done in'} {summary}")
        if limit:
            terminal.note(limit_sentence(limit, config.settings))
        else:
            remark = _remark(config.settings, after, advanced)
            if remark:
                terminal.note(remark)


async def crawl_pass(pipeline: Pipeline, name: str, settings: CrawlSettings, seeds: Sequence[str]) -> None:
    store, bus = pipeline.store, pipeline.bus
    start = CrawlChange(name=name, state="running", settings=settings, seeds=list(seeds))
    begun = await Pass.begin(store, start)
    await begun.watch(store, bus, pipeline.settings, partial(ControlClient(bus, store).apply, start))


def _judging_failures(progress: Progress) -> int:
    return progress.counts[f"image:filtered:{JUDGING_FAILED}"]


def warn_of_rejudging(stored: CrawlConfig, settings: CrawlSettings, pages: int) -> bool:
    sees = bool(settings.visual_subject and (stored.sees or settings.like_images))
    subject = settings.subject_id(stored.classifier_for(settings), sees)
    rejudged = pages > 0 and subject != stored.settings.subject_id(stored.classifier, stored.sees)
    if rejudged:
        terminal.note(
            f"Its {counted(pages, 'page')} will be fetched again and judged anew. Images that no "
            "longer match leave the index; a new --name would keep them."
        )
    elif pages and settings.render != stored.settings.render:
        terminal.note(f"Its {counted(pages, 'page')} will be read again with --render {settings.render}.")
        return True
    return rejudged


async def follow(store: Store, name: str) -> None:
    """Show how fresh the crawl is, until cancelled or an operator ends it."""
    terminal.note("Following: each URL is revisited as often as its changes deserve. Ctrl-C ends this.")
    with live_line() as show:
        async with asyncio.TaskGroup() as tasks:
            pauses = tasks.create_task(_keep_telling_pauses(store, name))
            while not await retry_while_unavailable("command", partial(_report_end_by_operator, store, name)):
                show(await retry_while_unavailable("command", partial(_describe_freshness, store, name)))
                await asyncio.sleep(_FOLLOW_SECONDS)
            pauses.cancel()


async def _report_end_by_operator(store: Store, name: str) -> bool:
    state = (await read_config(store, name)).state
    if state == "deleted":
        terminal.note(f"The crawl {name} was deleted.")
    elif state == "stopped":
        terminal.note(f"The crawl {name} was stopped: {describe(await read_progress(store, name))}")
    return state in ("deleted", "stopped")


async def _describe_freshness(store: Store, name: str) -> str:
    line = describe(await read_progress(store, name))
    estimate = await read_freshness(store, name, time.time())
    if estimate:
        line += f", {estimate.freshness:.0%} fresh"
    troubles = await troubles_of_crawl(store, name)
    if troubles:
        others = f", and {len(troubles) - 1:,} more in `shapecrawl status`" if len(troubles) > 1 else ""
        line += f"; {troubles[0].host} {troubles[0].predicate}{others}"
    return line


def describe(progress: Progress) -> str:
    doubts = f" ({progress.in_doubt:,} in doubt)" if progress.in_doubt else ""
    return (
        f"{progress.fetched:,} fetched, {progress.queued:,} queued, "
        f"{counted(progress.matches, 'match', 'es')}, "
        f"{counted(progress.images, 'image')}, {counted(progress.errors, 'error')}{doubts}"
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


async def _keep_telling_pauses(store: Store, name: str) -> None:
    async def is_paused(crawl: str) -> bool:
        return (
            await retry_while_unavailable("command", partial(read_config, store, crawl))
        ).state == "paused"

    told = ""
    while True:
        pause = ""
        if await is_paused(ALL_CRAWLS):
            pause = "Everything is paused. This crawl waits for `shapecrawl resume`."
        elif await is_paused(name):
            pause = f"The crawl {name} is paused, and waits for `shapecrawl resume {name}`."
        if pause != told:
            terminal.note(pause or "The pause is over.")
            told = pause
        await asyncio.sleep(_REFRESH_SECONDS)


async def _report_hosts(store: Store, name: str) -> None:
    lines = await host_warnings(store, name)
    for line in _first_few(lines):
        terminal.warn(line)
    if len(lines) > _MOST_LISTED:
        terminal.note("`shapecrawl host list` shows them all.")


def _report_block(denied: Counter[str], follows: bool) -> None:
    lines = [
        f"{host} blocks the crawler, which left {counted(pages, 'page')} unfetched."
        for host, pages in denied.most_common()
    ]
    if not follows:
        advice = "What was fetched is kept. Run the same command later to fetch the rest."
        raise ShapecrawlError("\n".join(["The crawl is incomplete.", *_first_few(lines), advice]))
    for line in _first_few(lines):
        terminal.warn(line)


async def _keep_showing(store: Store, name: str, show: Callable[[str], None]) -> None:
    samples: deque[tuple[float, int]] = deque(maxlen=round(_RATE_SECONDS / _REFRESH_SECONDS))
    while True:
        progress = await retry_while_unavailable("command", partial(read_progress, store, name))
        now, done = time.monotonic(), progress.fetched + progress.images
        samples.append((now, done))
        then, done_then = samples[0]
        show(f"{describe(progress)}, {max(done - done_then, 0) / (now - then or 1):.1f}/s")
        await asyncio.sleep(_REFRESH_SECONDS)


async def _report_seeds(store: Store, name: str, seeds: Sequence[str], advanced: bool) -> None:
    ends = await unfetched(store, name, seeds)
    lines = _first_few([explain(seed, end) for seed, end in ends.items()])
    if ends and len(ends) == len(seeds) and not advanced:
        raise ShapecrawlError("\n".join(["The crawl found nothing.", *map(terminal.harmless, lines)]))
    for line in lines:
        terminal.warn(line)


def _remark(settings: CrawlSettings, progress: Progress, advanced: bool) -> str | None:
    if not advanced:
        return (
            "Nothing was due for a first visit. --follow keeps the pages fresh; a new --name starts afresh."
        )
    if settings.images and not progress.images:
        seen = sum(urls for kind, _, _, urls in left_out(progress) if kind == "image")
        if not seen:
            return "No image was fetched."
        return (
            f"No image was kept, and {seen:,} left out. "
            "`shapecrawl status` counts the reasons; see also --min-size and --match."
        )
    return None


def _first_few(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_LISTED
    return [*lines[:_MOST_LISTED], f"And {rest:,} more like these."] if rest > 0 else lines
