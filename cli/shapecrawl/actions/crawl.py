"""Seeing a crawl through: in this process, in a cluster, or in the process that holds the data folder.

A crawl that was handed to another process is taken over if that one ends first.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from shapecrawl.actions.crawl_report import Pass, follow
from shapecrawl.actions.lists.feed import ListFeed
from shapecrawl.base import terminal
from shapecrawl.modes.factory import open_pipeline
from shapecrawl.modes.pipeline import Pipeline
from shapecrawl.modes.readers import reading_store
from shapecrawl.modes.spool import POLL_SECONDS, Spool
from shapecrawl_control.client import ControlClient
from shapecrawl_control.crawls import stored_crawls
from shapecrawl_control.requests import CrawlChange, Request
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.backends.sqlite import WriterRunning, writer_runs
from shapecrawl_store.interface import Store, StoreRefused
from shapecrawl_store.table import row_id

Plan = Callable[[dict[str, CrawlConfig]], CrawlChange]
"""Makes the request that starts the crawl, given the known crawls."""


class CrawlSession:
    def __init__(
        self, settings: Settings, name: str, plan: Plan, *, follows: bool, feed: ListFeed | None = None
    ) -> None:
        """With a `feed`, the crawl's URLs come from lists."""
        self._feed = feed
        self.handed_over = False
        self._settings = settings
        self._name = name
        self._plan = plan
        self._follows = follows
        self._pass: Pass | None = None
        self._reported = False
        self._spooled: Path | None = None
        self._claim = FileLock(settings.data / "attended" / f"{row_id(name)}.lock", timeout=0)

    @property
    def last_pass(self) -> Pass | None:
        return self._pass

    async def run(self) -> None:
        try:
            while True:
                try:
                    return await self._run_here()
                except WriterRunning:
                    if not self._claimed():
                        raise ShapecrawlError(
                            f"Another command is already running the crawl {self._name} in "
                            f"{self._settings.data}. Change it with `shapecrawl crawls change {self._name}`, "
                            "or give this one another --name."
                        ) from None
                # The other process may not have made the store yet.
                with contextlib.suppress(StoreRefused):
                    if await self._watch_other_process():
                        return None
                await asyncio.sleep(POLL_SECONDS)
        finally:
            self._claim.release(force=True)

    def _claimed(self) -> bool:
        """False if another `crawl` command sees to this crawl."""
        try:
            self._claim.acquire()
        except Timeout:
            return False
        return True

    async def _run_here(self) -> None:
        async with open_pipeline(self._settings, (), fetching=True) as pipeline:
            if not self._settings.clustered:
                self._claimed()
            if self.handed_over:
                self.handed_over = False
                terminal.note("The other process has ended, so this one takes the crawl over.")
            if self._pass:  # Opening the pipeline has applied the spooled request.
                pipeline.take_on(self._name)
                return await self._watch(self._pass, pipeline.store, pipeline.bus, self._request_applied)
            start = self._plan(dict(pipeline.crawls.known))
            self._pass = await Pass.begin(pipeline.store, start)
            submit = partial(_submit, pipeline, start)
            return await self._watch(self._pass, pipeline.store, pipeline.bus, submit)

    async def _watch_other_process(self) -> bool:
        """False if it ended first."""
        data = self._settings.data
        async with reading_store(self._settings) as store, asyncio.TaskGroup() as tasks:
            if self._pass is None:
                self._pass = await Pass.begin(store, self._plan(await stored_crawls(store)))
                self._spooled = Spool(data).put_request(self._pass.start)
                self.handed_over = True
                terminal.note(f"Another shapecrawl is at work in {data}, so the crawl is handed to it.")
            watching = tasks.create_task(self._watch(self._pass, store, None, self._request_applied))
            while not watching.done() and writer_runs(data):
                await asyncio.sleep(POLL_SECONDS)
            return not watching.cancel()

    async def _watch(
        self, begun: Pass, store: Store, bus: Bus | None, submit: Callable[[], Awaitable[object]]
    ) -> None:
        async def submit_all() -> None:
            await submit()
            if self._feed:
                await self._feed.send(store, ControlClient(bus, store).apply if bus else self._through_spool)

        if not self._reported:
            if not await begun.watch(store, bus, self._settings, submit_all, follows=self._follows):
                return
            if self._feed:
                await self._feed.report(store)
            self._reported = True
        if self._follows:
            await follow(store, self._name)

    async def _through_spool(self, request: Request) -> None:
        self._spooled = Spool(self._settings.data).put_request(request)
        await self._request_applied()

    async def _request_applied(self) -> None:
        while self._spooled and self._spooled.exists():
            await asyncio.sleep(POLL_SECONDS)


async def _submit(pipeline: Pipeline, start: CrawlChange) -> None:
    confirmation = await ControlClient(pipeline.bus, pipeline.store).send(start)
    # Only now, or a resumed crawl would set out under its old limits.
    pipeline.take_on(start.name)
    await confirmation()
