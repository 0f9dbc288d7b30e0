"""All that the routes work with.

A route gets it only as `Served`, which is already limited to the crawls of the caller's token. So a route
needs no check of its own: other crawls are not in its store, its indexes or its caches.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, TypeVar

import fastapi

from shapecrawl_control.access.audit import signed
from shapecrawl_control.requests import Request
from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.access import Actor, CrawlSet
from shapecrawl_search.access.indexes import limited_indexes
from shapecrawl_search.access.requests import check_request
from shapecrawl_search.access.store import LimitedStore
from shapecrawl_search.api.auth import NOBODY, Caller
from shapecrawl_search.api.executors import ConcurrencyLimit, QueryExecutor
from shapecrawl_search.api.response_cache import ResponseCache
from shapecrawl_search.api.uploads import Uploads
from shapecrawl_search.exports import ExportRequest, Format
from shapecrawl_search.exports.omissions import Omissions
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.model.query import Query
from shapecrawl_search.model.question import Question
from shapecrawl_search.retrieval.asking import query_of
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Store

T = TypeVar("T")

_READY_SECONDS = 3
_APPLY_SECONDS = _CATCH_UP_SECONDS = 10
_MOST_DOWNLOADS = 4
_KEPT_PLANS = 100
_MOST_ADDITIONS = 8


@dataclass(frozen=True)
class Indexer:
    """What the API needs of the indexer, which is another service."""

    apply: Callable[[Request, float], Awaitable[bool]]
    """False if the request still waits after so many seconds."""
    strategies: Sequence[str]
    strategy_named: Callable[[str], str]


@dataclass
class PlannedExport:
    request: ExportRequest
    format: Format
    until: float
    """By the monotonic clock."""
    needs_owner: bool = False
    outcome: tuple[int, Omissions] | None = None
    """What its latest download has held and left out."""


@dataclass(frozen=True)
class Backend:
    settings: Settings
    store: Store
    """For look-ups. Whatever takes longer goes to an executor."""
    indexes: Indexes
    indexer: Indexer
    uploads: Uploads
    search_executor: QueryExecutor
    report_executor: QueryExecutor
    ready: asyncio.Event
    """The indexes have caught up with the store."""
    cache: ResponseCache = field(default_factory=ResponseCache)
    downloads: ConcurrencyLimit = field(default_factory=lambda: ConcurrencyLimit(_MOST_DOWNLOADS, "exports"))
    exports: BoundedCache[tuple[CrawlSet | None, str], PlannedExport] = field(
        default_factory=lambda: BoundedCache(_KEPT_PLANS)
    )
    additions: ConcurrencyLimit = field(default_factory=lambda: ConcurrencyLimit(_MOST_ADDITIONS, "uploads"))
    caller: Caller = NOBODY
    _whole: Store | None = None

    def for_caller(self, caller: Caller) -> "Backend":
        crawls = caller.crawls
        if crawls is None:
            return replace(self, caller=caller)
        view = partial(LimitedStore, crawls=crawls)
        return replace(
            self,
            caller=caller,
            _whole=self.store,
            store=view(self.store),
            indexes=limited_indexes(self.indexes, crawls),
            uploads=self.uploads.only_of(crawls, view(self.store)),
            search_executor=self.search_executor.through(view),
            report_executor=self.report_executor.through(view),
            cache=self.cache.only_of(crawls),
        )

    @property
    def whole_store(self) -> Store:
        """With all crawls, for waits and checks. Nothing that is read from it may go into an answer."""
        return self._whole or self.store

    @contextlib.asynccontextmanager
    async def own_store(self) -> AsyncIterator[Store]:
        """A connection for long work."""
        store, crawls = await open_store(self.settings, write=False), self.caller.crawls
        try:
            yield store if crawls is None else LimitedStore(store, crawls)
        finally:
            await store.close()

    async def until_ready(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.ready.wait(), _READY_SECONDS)
        if not self.ready.is_set():
            raise Unavailable("The search indexes are being built from the store. Try again shortly.")

    async def next_catch_up(self) -> bool:
        """Whether the indexes come to hold all that has been announced so far, within a short wait."""
        asked = time.monotonic()
        while self.ready.is_set() and time.monotonic() < asked + _CATCH_UP_SECONDS:
            if self.indexes.current_at >= asked:
                return True
            await asyncio.sleep(0.02)
        return False

    async def query_of(self, question: Question) -> Query:
        uploads = self.uploads
        query = await query_of(question, self.store, uploads.run, uploads.get, uploads.finder)
        problem = uploads.outline_problem(question.like) if question.like else ""
        if problem and query.example and not query.example.sketch:
            return replace(query, example=replace(query.example, outline_problem=problem))
        return query

    async def searching(self, job: Callable[[Searcher], Coroutine[Any, Any, T]]) -> T:
        await self.until_ready()
        models = self.settings.has_models
        return await self.search_executor.run(lambda store: job(Searcher(store, self.indexes, models=models)))

    async def apply(self, request: Request) -> bool:
        if self.caller.crawls is not None:
            await check_request(request, self.caller.crawls, self.whole_store)
        request = signed(request, Actor(name=self.caller.name, via="api"))
        applied = await self.indexer.apply(request, _APPLY_SECONDS)
        self.cache.forget()
        return applied


async def _backend(request: fastapi.Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend.for_caller(request.state.caller)


Served = Annotated[Backend, fastapi.Depends(_backend)]


async def _is_owner(request: fastapi.Request) -> bool:
    return bool(request.state.caller.access == "write")


IsOwner = Annotated[bool, fastapi.Depends(_is_owner)]
"""The caller may write. Nobody else gets an added file's full path, or a file's metadata."""
