"""The steps that a stored image's outlines go through, for a file that is not stored."""

from collections.abc import AsyncIterator, Iterable, Sequence
from pathlib import Path

from shapecrawl.actions.models import fetch_models
from shapecrawl.inputs.images import Tracer
from shapecrawl_models import subjects
from shapecrawl_models.devices import threads
from shapecrawl_models.errors import ModelError
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_schemas.crawls import OutlineLevel
from shapecrawl_schemas.images import may_be_photograph
from shapecrawl_vision.extraction import Extraction, extract
from shapecrawl_vision.outline_files import overlay_of

# Times `work_timeout`, since a fresh worker loads its models first.
_TIME_FACTOR = 5


class Outliner(Tracer):
    def __init__(self, settings: Settings, level: OutlineLevel) -> None:
        super().__init__(settings, "fast" if level == "fast" else "fine")
        self._level: subjects.Level | None = level if level != "fast" and settings.has_models else None
        self._is_loaded = False
        self._models = WorkerPool(
            1,
            _TIME_FACTOR * settings.work_timeout,
            settings.model_memory,
            memory_setting="SHAPECRAWL_MODEL_MEMORY",
            threads=threads(),
        )

    async def __aexit__(self, *_: object) -> None:
        await self._models.close()
        await super().__aexit__()

    def outline(
        self, paths: Iterable[Path], detectors: Sequence[str], *, overlays: bool
    ) -> AsyncIterator[tuple[Path, tuple[Extraction, str | None]]]:
        async def work(data: bytes) -> tuple[Extraction, str | None]:
            traced = await self.pool.run(extract, data, self._outlines, detectors)
            traced = await self._with_subject(data, traced)
            return traced, await self.pool.run(overlay_of, data, traced) if overlays else None

        return self.each(work, paths)

    async def _with_subject(self, data: bytes, traced: Extraction) -> Extraction:
        level, settings = self._level, self.settings
        if not level or not may_be_photograph(traced.shapes):
            return traced
        # Not sooner, so that drawings cost no download.
        if not self._is_loaded:
            await fetch_models(settings, subjects.model_names(level, settings))
            try:
                await self._models.run(subjects.load_models, level, settings)
            except WorkerLost as error:
                raise ModelError(f"A model was not loaded: {error}.") from None
            self._is_loaded = True
        size = traced.width, traced.height
        shapes = await self._models.run(subjects.trace_subject, data, level, settings, size)
        return traced if shapes is None else traced._replace(shapes=shapes)
