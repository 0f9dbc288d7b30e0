"""The process that holds the models, seen from the service.

- Models are loaded in a step of their own, before any image is sent. So whatever goes wrong with a model
  raises `Unavailable`, and is never blamed on an image.
- A batch that fails or hangs is tried again one job at a time, so only the job at fault fails.
"""

import time
from collections.abc import Sequence

from shapecrawl_embedder import jobs
from shapecrawl_embedder.jobs import Work
from shapecrawl_models import hub
from shapecrawl_models.devices import threads
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_schemas.jobs import Enrichment, ImageJob

# Times `work_timeout`: enough for a batch, and for a fresh worker to load its models first.
_TIME_FACTOR = 5
# A slow download is no fault, and the hub's client gives up on one that stalls.
_PREPARING_SECONDS = 24 * 3600
# Times as long as a failed attempt took, so that converting a broken model does not occupy a core.
_PAUSE_FACTOR = 4


class ModelWorker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pool = self._new_pool(_TIME_FACTOR * settings.work_timeout)
        self._prepared: set[str] = set()
        self._pauses: dict[str, tuple[float, str]] = {}
        """Until when and why, for each kind of job whose models have failed."""

    async def load(self, job: ImageJob) -> None:
        """Get the models ready that this job needs. Raises `Unavailable`."""
        started = time.monotonic()
        kind = "embedding" if job.job == "embedding" else job.version
        until, problem = self._pauses.get(kind, (0, ""))
        if started < until:
            raise Unavailable(problem)
        try:
            await self._prepare(kind)
            await self._pool.run(jobs.load, kind, self._settings)
        except Exception as error:
            is_clear = isinstance(error, hub.ModelError)
            problem = str(error) if is_clear else f"a model was not loaded: {_described(error)}"
            self._pauses[kind] = time.monotonic() + _PAUSE_FACTOR * (time.monotonic() - started), problem
            self._prepared.discard(kind)
            raise Unavailable(problem) from error

    async def do(self, batch: Sequence[Work]) -> list[Enrichment]:
        """A result for each of these jobs, which are of one kind. Raises `Unavailable`."""
        job = batch[0][0]
        await self.load(job)
        work = jobs.interpret if job.of_subject else jobs.embed if job.job == "embedding" else jobs.outline
        try:
            return await self._pool.run(work, batch, self._settings)
        except hub.ModelError as error:
            raise Unavailable(str(error)) from error
        except Exception as error:
            if len(batch) == 1:
                cause = None if isinstance(error, WorkerLost) else error
                log.warning(
                    "job failed", job=job.job, image=job.sha256, detail=str(error)[:200], exc_info=cause
                )
                return [Enrichment(**dict(job.reference()), problem=_described(error))]
        return [result for work in batch for result in await self.do([work])]

    async def close(self) -> None:
        await self._pool.close()

    async def _prepare(self, kind: str) -> None:
        """Downloading and converting, in a process of its own, to which the time limit does not apply."""
        if kind in self._prepared:
            return
        settings = self._settings
        names = [settings.embedding_model if kind == "embedding" else settings.subject_model]
        if kind == "best":
            names.append(settings.edge_model)
        log.info("getting models ready, which downloads them the first time", models=names)
        pool = self._new_pool(_PREPARING_SECONDS)
        try:
            await pool.run(hub.prepare, settings, names)
        finally:
            await pool.close()
        self._prepared.add(kind)

    def _new_pool(self, seconds: float) -> WorkerPool:
        memory = self._settings.model_memory
        return WorkerPool(1, seconds, memory, memory_setting="SHAPECRAWL_MODEL_MEMORY", threads=threads())


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, WorkerLost) else repr(error)[:1000]
