"""Threads for work that would hold up the event loop. Each has a loop and a store of its own."""

import asyncio
import contextlib
import copy
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Store

T = TypeVar("T")
Job = Callable[[Store], Coroutine[Any, Any, T]]

MOST_WAITING = 64


class ConcurrencyLimit:
    """Refuses work at once when too much of it waits."""

    def __init__(self, most: int, what: str) -> None:
        self._left = most
        self._what = what

    def __enter__(self) -> None:
        if not self._left:
            raise Unavailable(f"Too many {self._what} are under way. Try again shortly.")
        self._left -= 1

    def __exit__(self, *_: object) -> None:
        self._left += 1


class _Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="query")
        self._runner = asyncio.Runner()
        self._store: Store | None = None

    async def run(self, job: Job[T]) -> T:
        async def with_store() -> T:
            self._store = self._store or await open_store(self._settings, write=False)
            return await job(self._store)

        return await asyncio.wrap_future(self._thread.submit(lambda: self._runner.run(with_store())))

    async def close(self) -> None:
        def finish() -> None:
            if self._store:
                self._runner.run(self._store.close())
            self._runner.close()

        await asyncio.wrap_future(self._thread.submit(finish))
        self._thread.shutdown()


class QueryExecutor:
    def __init__(self, workers: list[_Worker]) -> None:
        self._limit = ConcurrencyLimit(MOST_WAITING, "queries")
        self._free: asyncio.Queue[_Worker] = asyncio.LifoQueue()
        for worker in workers:
            self._free.put_nowait(worker)
        self._view: Callable[[Store], Store] = lambda store: store

    def through(self, view: Callable[[Store], Store]) -> "QueryExecutor":
        """The same threads, whose jobs get this view of the store."""
        executor = copy.copy(self)
        executor._view = view
        return executor

    async def run(self, job: Job[T]) -> T:
        with self._limit:
            worker = await self._free.get()
            try:
                return await worker.run(lambda store: job(self._view(store)))
            finally:
                self._free.put_nowait(worker)


@contextlib.asynccontextmanager
async def open_executor(settings: Settings, count: int) -> AsyncIterator[QueryExecutor]:
    workers = [_Worker(settings) for _ in range(count)]
    try:
        yield QueryExecutor(workers)
    finally:
        for worker in workers:
            await worker.close()
