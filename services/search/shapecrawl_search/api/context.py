"""All that the routes work with.

Answers that pages ask for again and again, kept for longer the more they cost.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar, cast

import fastapi

from shapecrawl_control.client import Request
from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_search.api.executors import ConcurrencyLimit, QueryExecutor
from shapecrawl_search.api.uploads import Uploads
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_store.interface import Store

T = TypeVar("T")

_REST = 10
"""So however many pages poll, a survey takes about a tenth of the time."""


@dataclass
class _Kept:
    answer: Any = None
    until: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class ResponseCache:
    def __init__(self) -> None:
        self._kept: BoundedCache[Hashable, _Kept] = BoundedCache(64)

    async def get(self, key: Hashable, survey: Callable[[], Awaitable[T]]) -> T:
        if (kept := self._kept.get(key)) is None:
            self._kept.put(key, kept := _Kept())
        async with kept.lock:
            if (began := time.monotonic()) >= kept.until:
                kept.answer = await survey()
                kept.until = began + _REST * (time.monotonic() - began)
            return cast(T, kept.answer)

    def forget(self) -> None:
        self._kept.clear()


_READY_SECONDS = 3
_APPLY_SECONDS = 10
_MOST_DOWNLOADS = 4


@dataclass(frozen=True)
class Indexer:
    """What the API needs of the indexer, which is another service."""

    apply: Callable[[Request, float], Awaitable[bool]]
    """False if the request still waits after so many seconds."""
    strategies: Sequence[str]
    strategy_named: Callable[[str], str]


@dataclass(frozen=True)
class Backend:
    settings: Settings
    store: Store
    """For look-ups. Whatever takes longer goes to a lane."""
    indexes: Indexes
    indexer: Indexer
    uploads: Uploads
    search_lanes: QueryExecutor
    survey_lanes: QueryExecutor
    ready: asyncio.Event
    """The indexes have caught up with the store."""
    surveys: ResponseCache = field(default_factory=ResponseCache)
    downloads: ConcurrencyLimit = field(default_factory=lambda: ConcurrencyLimit(_MOST_DOWNLOADS, "exports"))

    async def until_ready(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.ready.wait(), _READY_SECONDS)
        if not self.ready.is_set():
            raise Unavailable("The search indexes are being built from the store. Try again shortly.")

    async def searching(self, job: Callable[[Searcher], Coroutine[Any, Any, T]]) -> T:
        await self.until_ready()
        return await self.search_lanes.run(lambda store: job(Searcher(store, self.indexes)))

    async def apply(self, request: Request) -> bool:
        applied = await self.indexer.apply(request, _APPLY_SECONDS)
        self.surveys.forget()
        return applied


async def _backend(request: fastapi.Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Served = Annotated[Backend, fastapi.Depends(_backend)]


async def _is_owner(request: fastapi.Request) -> bool:
    return bool(request.state.access == "write")


IsOwner = Annotated[bool, fastapi.Depends(_is_owner)]
"""The caller may write. Nobody else gets an added file's full path, or a file's metadata."""
