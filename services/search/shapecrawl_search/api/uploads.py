"""Uploaded examples: traced in a worker, and kept in memory for a while. The file itself is not kept."""

import asyncio
import copy
import functools
import hashlib
from collections.abc import Callable, Hashable

from fastapi import Request

from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_search.api.errors import Refusal
from shapecrawl_search.api.executors import ConcurrencyLimit
from shapecrawl_search.model.query import Example
from shapecrawl_search.model.question import FieldError
from shapecrawl_search.retrieval.photographs import SubjectFinder
from shapecrawl_store.interface import Store
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.extraction import Extraction, extract

_KEPT = 400
_AT_ONCE = 8
_SENDING_SECONDS = 60


async def file_in(request: Request) -> bytes:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise Refusal(415, "Send the image itself as the body, as `curl --data-binary @FILE` does.")
    try:
        return await asyncio.wait_for(request.body(), _SENDING_SECONDS)
    except TimeoutError:
        raise Refusal(408, f"The upload took more than {_SENDING_SECONDS} s.") from None


class Uploads:
    def __init__(self, pool: WorkerPool, finder: SubjectFinder) -> None:
        self.finder = finder
        self._pool = pool
        self._kept: BoundedCache[tuple[Hashable, str], tuple[Extraction, str]] = BoundedCache(_KEPT)
        self._limit = ConcurrencyLimit(_AT_ONCE, "uploads")
        self._owner: Hashable = None
        self._store: Store | None = None

    def only_of(self, owner: Hashable, store: Store) -> "Uploads":
        """A view in which those of others are unknown."""
        view = copy.copy(self)
        view._owner, view._store = owner, store
        return view

    def get(self, sha256: str) -> Extraction | None:
        kept = self._kept.get((self._owner, sha256))
        return kept[0] if kept else None

    def outline_problem(self, sha256: str) -> str:
        kept = self._kept.get((self._owner, sha256))
        return kept[1] if kept else ""

    async def run(self, job: Callable[[bytes], Example], data: bytes) -> Example:
        """For a file that came inside a question. Nothing of it is kept."""
        with self._limit:
            try:
                return await self._pool.run(job, data)
            except (ImageError, WorkerLost) as error:
                raise FieldError(f"The image cannot be read: {error}.", "image") from None

    async def receive(self, request: Request) -> tuple[str, Extraction]:
        with self._limit:
            data = await file_in(request)
            sha256 = await asyncio.to_thread(lambda: hashlib.sha256(data).hexdigest())
            traced = self.get(sha256)
            if traced and not self.outline_problem(sha256):
                self._kept.put((self._owner, sha256), (traced, ""))
                return sha256, traced
            try:
                traced = traced or await self._pool.run(functools.partial(extract, preview=True), data)
            except (ImageError, WorkerLost) as error:
                raise Refusal(422, f"The image cannot be read: {error}.") from None
            shapes, problem = await self.finder.outline(data, traced.shapes, self._store)
        traced = traced._replace(shapes=list(shapes))
        self._kept.put((self._owner, sha256), (traced, problem))
        return sha256, traced
