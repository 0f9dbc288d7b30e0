"""The embedder's stage: each job on images.todo that needs a model ends in a record on images.enriched."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

from shapecrawl_embedder.jobs import Work
from shapecrawl_embedder.worker import ModelWorker
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.service.stage import Assignment, Delivery, LeftToNextOwner, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import warn_seldom
from shapecrawl_schemas.jobs import WORKER_OF, Enrichment, ImageJob
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import IMAGES_ENRICHED, IMAGES_TODO

A = TypeVar("A")
T = TypeVar("T")


class EmbedderStage(Stage):
    name = "embedder"
    topics = (IMAGES_TODO,)
    batch_size = 16

    def __init__(self, bus: Bus, settings: Settings) -> None:
        self._bus = bus
        self._model = settings.embedding_model
        self._worker = ModelWorker(settings)
        self._revoking = False
        self._running: asyncio.Task[Any] | None = None
        metrics.start(metrics.JOBS_DONE, ("embedding", "subject"), ("done", "failed"))

    async def handle(self, batch: Sequence[Delivery[ImageJob]]) -> None:
        own = [(one.event, one.body) for one in batch if WORKER_OF[one.event.job] == self.name]
        embeddings = [work for work in own if work[0].job == "embedding" and not work[0].of_subject]
        of_crawls = [[work] for work in own if work[0].of_subject]
        subjects = [[work] for work in own if work[0].job == "subject"]
        if any(job.version != self._model for job, _ in embeddings):
            warn_seldom(
                "the indexer asks for another model: give all services the same SHAPECRAWL_EMBEDDING_MODEL",
                model=self._model,
            )
        for part in filter(None, [*of_crawls, embeddings, *subjects]):
            results = await self._unless_revoked(self._do, part)
            await self._bus.publish([encode(IMAGES_ENRICHED, result.sha256, result) for result in results])
            for result in results:
                metrics.JOBS_DONE.labels(result.job, "failed" if result.problem else "done").inc()

    async def assigned(self, assignment: Assignment) -> None:
        self._revoking = False

    def revoking(self) -> None:
        """A batch or a download may take minutes, and doing it again loses nothing."""
        self._revoking = True
        if self._running:
            self._running.cancel()

    async def close(self) -> None:
        await self._worker.close()

    async def _do(self, part: Sequence[Work]) -> list[Enrichment]:
        try:
            return await self._worker.do(part)
        except Unavailable as error:
            if part[0][0].job == "embedding":
                raise
            # If it waited, so would all embeddings behind it. The photograph keeps its quick outline.
            return [Enrichment(**dict(job.reference()), problem=str(error)[:1000]) for job, _ in part]

    async def _unless_revoked(self, step: Callable[[A], Coroutine[Any, Any, T]], argument: A) -> T:
        if self._revoking:
            raise LeftToNextOwner
        running = asyncio.create_task(step(argument))
        self._running = running
        try:
            return await running
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise LeftToNextOwner from None
        finally:
            self._running = None
