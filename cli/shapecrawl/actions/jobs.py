"""Waiting for work on stored images, and saying how it ended.

- The jobs are rows of the store, so a wait that is cut short loses none of them.
- A wait ends when nobody is there to do the work. It says so, and the jobs stay.
- In a data folder, the work is taken over if the process that did it ends first.
"""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from typing import TypeVar

from shapecrawl.base import terminal
from shapecrawl.base.live_line import live_line
from shapecrawl.base.terminal import counted
from shapecrawl.modes.factory import open_pipeline
from shapecrawl.modes.readers import reading_store
from shapecrawl.modes.spool import POLL_SECONDS
from shapecrawl_control.completion import wait_until_listed
from shapecrawl_control.jobs import PENDING, WORKERS, Failure, count_jobs, in_states
from shapecrawl_control.progress import read_config
from shapecrawl_control.reports.sight import waits_for_models_since
from shapecrawl_control.watches import wait_for_matches
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.jobs import WORKER_OF, JobName, Worker
from shapecrawl_store.backends.sqlite import WriterRunning, writer_runs
from shapecrawl_store.interface import Above, AtMost, In, Store, StoreRefused, Where
from shapecrawl_store.tables import JOBS, REPROCESSINGS

T = TypeVar("T")

PATIENCE_SECONDS = 10
_REFRESH_SECONDS = 0.2
_MOST_LISTED = 10
NOUNS: dict[JobName, str] = {
    "embedding": "embedding",
    "subject": "learned outline",
    "outlines": "tracing",
    "detectors": "detector run",
}


def describe_jobs(counts: Counter[JobName]) -> str:
    return ", ".join(counted(counts[job], noun) for job, noun in NOUNS.items() if counts[job])


async def attend(settings: Settings, watch: Callable[["JobWatch"], Awaitable[T]]) -> T:
    """Runs `watch` while some process works on stored images: this one, unless another holds the folder.

    It is run again if that one ends first.
    """
    while True:
        with contextlib.suppress(WriterRunning):
            async with open_pipeline(settings, crawls=(), enriching=True) as pipeline:
                return await watch(JobWatch(pipeline.store, settings, here=not settings.clustered))
        # The other process may not have made the store yet.
        with contextlib.suppress(StoreRefused):
            async with reading_store(settings) as store:
                watching = asyncio.ensure_future(watch(JobWatch(store, settings, here=False)))
                try:
                    while not watching.done() and writer_runs(settings.data):
                        await asyncio.sleep(POLL_SECONDS)
                    if watching.done():
                        return watching.result()
                finally:
                    watching.cancel()
                    await asyncio.wait([watching])
        await asyncio.sleep(POLL_SECONDS)


class JobWatch:
    def __init__(self, store: Store, settings: Settings, *, here: bool) -> None:
        """`here` says that this process does the work."""
        self.store = store
        self.settings = settings
        self.here = here
        # A cluster's models need not be installed where the command runs.
        with_models = settings.models != "off" if settings.clustered else settings.has_models
        self._workers: Sequence[Worker] = WORKERS if with_models else ["shaper"]

    async def wait_for_urgent(self) -> bool:
        """For the jobs of the images that have come so far. False if some were left."""
        # By the rows' own times, as our clock may differ from the indexer's.
        urgent = {"urgent": True, "worker": In(self._workers)}
        find = partial(self.store.find, JOBS, in_states(urgent, PENDING), order=["-asked_at"], limit=1)
        # Twice, since a better outline may have been asked for while another was being made.
        for _ in range(2):
            newest = await retry_while_unavailable("command", find)
            if newest and not await self._wait({**urgent, "asked_at": AtMost(newest[0].asked_at)}):
                return False
            await self._until_listed()
        return True

    async def wait_for_reprocessing(self, request_id: str) -> bool:
        """False if some of it was left."""
        if not await self._wait_for_plan(request_id) or not await self._wait({"request": request_id}):
            return False
        await self._until_listed()
        return True

    async def until_nobody_judges(self, crawl: str) -> None:
        """Returns only if the crawl waits for models that are not there, and says so."""

        async def is_stuck(since: float) -> bool:
            waits = await waits_for_models_since(self.store, await read_config(self.store, crawl))
            return waits is not None and not await self._is_served("embedder", since)

        misses = 0
        while misses < 2:
            since = time.monotonic()
            await asyncio.sleep(PATIENCE_SECONDS / 2)
            misses = misses + 1 if await retry_while_unavailable("command", partial(is_stuck, since)) else 0
        terminal.warn(
            f"The crawl {crawl} waits for the models, to judge pictures by sight. "
            f"{await self._remedy('embedder')} With --no-sight it goes by words alone."
        )

    async def _until_listed(self) -> None:
        """Search learns of a result from its image's listing."""
        await retry_while_unavailable("command", partial(wait_until_listed, self.store))
        if not self.settings.clustered:
            await wait_for_matches(self.store)

    async def _wait_for_plan(self, request_id: str) -> bool:
        read = partial(self.store.get, REPROCESSINGS, [request_id])
        checked_at = time.monotonic()
        with live_line() as show:
            while True:
                row = (await retry_while_unavailable("command", read)).get(request_id)
                if row is None or row.planned:
                    return True
                show(f"Looked at {counted(row.images, 'image')}, which need {counted(row.jobs, 'job')}")
                if self.settings.clustered and time.monotonic() - checked_at >= PATIENCE_SECONDS:
                    checked_at = time.monotonic()
                    if not await retry_while_unavailable("command", partial(self._has_members, "indexer")):
                        terminal.warn("No indexer is running. The request is kept for the next one.")
                        return False
                await asyncio.sleep(_REFRESH_SECONDS)

    async def _wait(self, where: Where) -> bool:
        """Until none of these jobs waits. False if some were left, since nobody does them."""
        missed_since: dict[Worker, float] = {}
        given_up: dict[Worker, str] = {}
        most = 0
        with live_line() as show:
            while True:
                left = await retry_while_unavailable("command", partial(count_jobs, self.store, where))
                workers = {WORKER_OF[job] for job in left}
                if workers <= given_up.keys():
                    break
                most = max(most, left.total())
                show(f"{most - left.total():,} of {counted(most, 'job')} done; to do: {describe_jobs(left)}")
                for worker in workers - given_up.keys():
                    since = missed_since.setdefault(worker, time.monotonic())
                    if await retry_while_unavailable("command", partial(self._is_served, worker, since)):
                        del missed_since[worker]
                    elif time.monotonic() - since >= PATIENCE_SECONDS:
                        given_up[worker] = await self._remedy(worker)
                # Counting reads every job that is left.
                await asyncio.sleep(min(_REFRESH_SECONDS + left.total() / 50_000, 5))
        for worker in sorted(workers):
            own = Counter({job: count for job, count in left.items() if WORKER_OF[job] == worker})
            terminal.warn(f"Still to do: {describe_jobs(own)}. {given_up[worker]} The jobs are kept.")
        return not left

    async def _is_served(self, worker: Worker, missed_since: float) -> bool:
        if self.here:
            return True
        if not await self._hands_out(worker):
            return False
        if not self.settings.clustered:
            return True
        # Kafka is asked only once in a while.
        return time.monotonic() - missed_since >= PATIENCE_SECONDS / 2 and await self._has_members(worker)

    async def _hands_out(self, worker: Worker) -> bool:
        """A job that waits for its file to be stored has a time at which it is looked at again."""
        leased = {"worker": worker, "state": "leased"}
        put_off = {"worker": worker, "state": "waiting", "due": Above(time.time() - PATIENCE_SECONDS)}
        return bool(
            await self.store.find(JOBS, leased, limit=1) or await self.store.find(JOBS, put_off, limit=1)
        )

    async def _has_members(self, group: str) -> bool:
        from shapecrawl.modes.cluster import has_members

        return await has_members(self.settings, group)

    async def _remedy(self, worker: Worker) -> str:
        if not self.settings.clustered:
            return (
                f"The shapecrawl that is at work in {self.settings.data} does not take them up"
                f"{'; its models may be off' if worker == 'embedder' else ''}. "
                "Once it has ended, the same command does them."
            )
        if await retry_while_unavailable("command", partial(self._hands_out, worker)):
            return f"No {worker} is running. Start `shapecrawl run {worker}` with the same settings."
        models = " with its models on (SHAPECRAWL_MODELS)" if worker == "embedder" else ""
        return f"No indexer hands them out. Check that `shapecrawl run indexer` runs{models}."

    async def mention_backlog(self) -> None:
        """Of the images that no command waits for."""
        if not self.settings.has_models:
            return
        lacking = (await count_jobs(self.store, {"worker": "embedder", "urgent": False}))["embedding"]
        if not lacking:
            return
        lack = f"{counted(lacking, 'image')} {'has' if lacking == 1 else 'have'} no embedding yet"
        if self.here or await self._hands_out("embedder"):
            terminal.note(f"{lack}, from earlier. `shapecrawl reprocess` makes what is missing.")
        else:
            storer = "the indexer" if self.settings.clustered else "the other shapecrawl"
            terminal.warn(
                f"{lack}, since the models of {storer} seem to be off. "
                "Where they are on, `shapecrawl reprocess` makes what is missing."
            )


def describe_failure(failure: Failure) -> str:
    which = "the image" if failure.images == 1 else "one of the images"
    return (
        f"{counted(failure.images, NOUNS[failure.job])} failed: {failure.problem.rstrip('.')} "
        f"({which} is {failure.example[:12]})."
    )


def report_failures(failures: Collection[Failure]) -> None:
    for failure in list(failures)[:_MOST_LISTED]:
        terminal.warn(describe_failure(failure))
    if len(failures) > _MOST_LISTED:
        terminal.note("Others failed for other reasons, which `shapecrawl status --json` lists.")
    if failures:
        options = {"outlines": " --outlines LEVEL", "detectors": " --detector NAME"}
        again = sorted({f"`shapecrawl reprocess{options.get(failure.job, '')}`" for failure in failures})
        terminal.note(f"The images are kept. To try again, run {' and '.join(again)}.")
