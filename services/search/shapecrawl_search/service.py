"""The search service: it keeps its indexes level with the store, and answers HTTP."""

import asyncio
import contextlib
import socket
import time
from collections.abc import Iterator
from typing import get_args

import uvicorn

from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.workers.pool import WorkerPool
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.api.app import build_app
from shapecrawl_search.api.auth import check_exposure
from shapecrawl_search.api.context import Backend, Indexer
from shapecrawl_search.api.executors import open_executor
from shapecrawl_search.api.uploads import Uploads
from shapecrawl_search.index.feeds import feed_of
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.model.query import By
from shapecrawl_search.remote.first_start import start_from_snapshot
from shapecrawl_search.retrieval.photographs import SubjectFinder
from shapecrawl_store.interface import Store

_FOLLOW_SECONDS = 0.5
_CLOSING_SECONDS = 5
# A sketch travels in the address.
_MOST_HEADER_BYTES = 2**18


def listen(settings: Settings) -> socket.socket:
    check_exposure(settings)
    host, port = settings.serve_host.strip("[]"), settings.serve_port
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise ShapecrawlError(
            f"Cannot listen on {host}:{port} ({cause}). Choose another with --port or --host, "
            "or with SHAPECRAWL_SERVE_PORT or SHAPECRAWL_SERVE_HOST."
        ) from error


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They belong to the command, which cancels us."""
        yield


async def serve(
    settings: Settings, listener: socket.socket, store: Store, indexer: Indexer, ready: asyncio.Event
) -> None:
    """Until cancelled. `ready` is set once the indexes hold all that the store held at the start."""
    metrics.start_search(way for way in get_args(By) if way != "auto")
    async with contextlib.AsyncExitStack() as held:
        feed = feed_of(settings, store)
        held.push_async_callback(feed.close)
        indexes = await Indexes.open(settings.data / "indexes", store, settings.embedding_model, feed)
        held.callback(indexes.close)
        pool = WorkerPool(1, settings.work_timeout, settings.work_memory)
        held.push_async_callback(pool.close)
        finder = SubjectFinder(settings, store)
        held.push_async_callback(finder.close)
        searches = await held.enter_async_context(open_executor(settings, settings.searches))
        reports = await held.enter_async_context(open_executor(settings, 1))
        backend = Backend(settings, store, indexes, indexer, Uploads(pool, finder), searches, reports, ready)
        config = uvicorn.Config(
            build_app(backend),
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
            h11_max_incomplete_event_size=_MOST_HEADER_BYTES,
        )
        server = _Server(config)
        answering = asyncio.create_task(server.serve([listener]))
        try:
            # Only now, since the address may be our own, and must then answer that we are not ready.
            await start_from_snapshot(indexes, settings)
            while not answering.done():
                began = time.time()
                await retry_while_unavailable("search", indexes.catch_up)
                metrics.SEARCH_CAUGHT_UP.set(began)
                ready.set()
                await asyncio.sleep(_FOLLOW_SECONDS)
        finally:
            server.should_exit = True
            await answering
