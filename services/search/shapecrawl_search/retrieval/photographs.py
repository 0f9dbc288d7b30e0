"""Outlining a photograph that is asked with as a stored one is, or the two outlines would not compare."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from shapecrawl_models import subjects
from shapecrawl_models.devices import threads
from shapecrawl_models.errors import ModelError
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_schemas.images import Shape, may_be_photograph
from shapecrawl_search.model.catalogue import look_up
from shapecrawl_store.interface import Store
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.decoding import decode

# Times `work_timeout`, since a fresh worker loads its model first.
_TIME_FACTOR = 5
_RETRY_SECONDS = 60


class Outlined(NamedTuple):
    shapes: Sequence[Shape]
    problem: str = ""
    """Why these are the quick ones, though the models are on."""


class SubjectFinder:
    """Its worker starts with the first photograph that is not stored."""

    def __init__(
        self, settings: Settings, store: Store, fetch: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """`fetch` downloads the model, so that the worker need not do so within its time limit."""
        self._settings = settings
        self._store = store
        self._fetch = fetch
        self._problem, self._paused_until = "", 0.0
        self._pool = WorkerPool(
            1,
            _TIME_FACTOR * settings.work_timeout,
            settings.model_memory,
            memory_setting="SHAPECRAWL_MODEL_MEMORY",
            threads=threads(),
        )

    async def outline(self, data: bytes, quick: Sequence[Shape], store: Store | None = None) -> Outlined:
        """`quick` is what was traced in the file without a model. `store` is the one that the asker sees."""
        if not may_be_photograph(quick):
            return Outlined(quick)
        sha256 = await asyncio.to_thread(lambda: hashlib.sha256(data).hexdigest())
        if stored := (await look_up(store or self._store, [sha256])).get(sha256):
            return Outlined(stored.image.shapes)
        if not self._settings.has_models:
            return Outlined(quick)
        if time.monotonic() < self._paused_until:
            return Outlined(quick, self._problem)
        try:
            if self._fetch:
                await self._fetch()
                self._fetch = None
            learned = await self._pool.run(_subject_in, data, self._settings)
            return Outlined(learned or quick)
        except ModelError as error:
            self._problem, self._paused_until = str(error), time.monotonic() + _RETRY_SECONDS
            return Outlined(quick, self._problem)
        except (ImageError, WorkerLost) as error:
            return Outlined(quick, f"The model failed on it: {error}.")
        except Exception as error:
            log.warning("the subject model failed", exc_info=error)
            return Outlined(quick, f"The model failed on it: {error!r}.")

    async def close(self) -> None:
        await self._pool.close()


def _subject_in(data: bytes, settings: Settings) -> list[Shape] | None:
    info = decode(data).info
    return subjects.trace_subject(data, "fine", settings, (info.width, info.height))
