"""The search service, wired to a cluster or to a data folder whose crawls it runs."""

import asyncio
import contextlib
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

from shapecrawl.actions.jobs import describe_jobs
from shapecrawl.base import terminal
from shapecrawl.modes.factory import open_pipeline
from shapecrawl.modes.pipeline import Pipeline
from shapecrawl.modes.readers import reading_store
from shapecrawl.modes.services import probed
from shapecrawl.modes.spool import POLL_SECONDS, Spool
from shapecrawl_control.client import ControlClient
from shapecrawl_control.crawls import list_crawls
from shapecrawl_control.jobs import count_jobs
from shapecrawl_control.requests import CrawlChange, Request
from shapecrawl_indexer.strategies.registry import load_strategy, strategy_names
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.service.lag import reporting_lag
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_search.api.context import Indexer
from shapecrawl_search.service import listen, serve
from shapecrawl_store.backends.sqlite import WriterRunning, writer_runs
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Store, StoreRefused

Apply = Callable[[Request, float], Awaitable[bool]]

_TAKE_OVER_SECONDS = 0.5


async def run_search_service(
    settings: Settings, *, only: set[str] | None = None, announce: Callable[[str], None] | None = None
) -> None:
    """Until cancelled. With `only`, a data folder runs just those crawls and the ones that requests start."""
    ready, writer = asyncio.Event(), _Writer(settings, only)
    with listen(settings) as listener:
        async with (
            probed(settings, alive=writer.alive, ready=ready.is_set),
            _in_cluster(settings) if settings.clustered else _in_folder(settings, writer) as (store, apply),
        ):
            if announce:
                announce(_address(listener))
            elif settings.log_format == "json":
                log.info("serving", address=_address(listener))
            else:
                terminal.note(f"Serving {_address(listener)} until Ctrl-C.")
            indexer = Indexer(apply, strategy_names(), lambda typed: load_strategy(typed).name)
            await serve(settings, listener, store, indexer, ready)


async def mention_work_left(settings: Settings) -> None:
    """In the data folder, for when the server has stopped."""
    if writer_runs(settings.data):
        return
    with contextlib.suppress(StoreRefused):
        async with reading_store(settings) as store:
            crawls = await list_crawls(store, time.time(), settings.horizon)
            jobs = await count_jobs(store, {} if settings.has_models else {"worker": "shaper"})
        if any(crawl.config.state == "running" and not crawl.done for crawl in crawls):
            terminal.note("The crawls go on at the next start.")
        if jobs:
            terminal.note(f"Still to do at the next start: {describe_jobs(jobs)}.")


class _Writer:
    """Runs the folder's crawls, or `only` some, as soon as no other process writes to it."""

    def __init__(self, settings: Settings, only: set[str] | None) -> None:
        self.tried = asyncio.Event()
        self.only = only
        self._settings = settings.model_copy(update={"metrics_port": None})
        self._pipeline: Pipeline | None = None

    def alive(self) -> bool:
        return self._pipeline is None or self._pipeline.alive()

    async def run(self) -> None:
        while True:
            with contextlib.suppress(WriterRunning):
                async with open_pipeline(self._settings, self.only, fetching=True) as self._pipeline:
                    self.tried.set()
                    await asyncio.Event().wait()
            if not self.tried.is_set():
                terminal.note(
                    f"Another shapecrawl is at work in {self._settings.data}. It crawls until it ends."
                )
                self.tried.set()
            await asyncio.sleep(_TAKE_OVER_SECONDS)


@contextlib.asynccontextmanager
async def _in_cluster(settings: Settings) -> AsyncIterator[tuple[Store, Apply]]:
    async with open_pipeline(settings, None) as pipeline, reporting_lag(pipeline.bus):
        yield pipeline.store, ControlClient(pipeline.bus, pipeline.store).apply


@contextlib.asynccontextmanager
async def _in_folder(settings: Settings, writer: _Writer) -> AsyncIterator[tuple[Store, Apply]]:
    async with asyncio.TaskGroup() as tasks:
        writing = tasks.create_task(writer.run())
        await writer.tried.wait()
        store = await _store_once_made(settings)
        try:
            yield store, partial(_through_spool, Spool(settings.data), writer)
        finally:
            await store.close()
            writing.cancel()


async def _store_once_made(settings: Settings) -> Store:
    while True:
        try:
            return await open_store(settings, write=False)
        except StoreRefused:
            if not writer_runs(settings.data):
                raise
        await asyncio.sleep(POLL_SECONDS)


async def _through_spool(spool: Spool, writer: _Writer, request: Request, timeout: float) -> bool:
    if writer.only is not None and isinstance(request, CrawlChange) and request.starts:
        writer.only.add(request.name)  # In case the process that takes the request ends first.
    try:
        spooled = spool.put_request(request)
    except OSError as error:
        raise Unavailable(f"The request cannot be saved: {error.strerror}.") from error
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while spooled.exists():
                await asyncio.sleep(POLL_SECONDS / 4)
    return not spooled.exists()


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}/"
