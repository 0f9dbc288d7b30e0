"""The loop of the crawls that go by sight: having their subjects embedded, and their images judged."""

import time
from collections.abc import Collection
from functools import partial

from shapecrawl_indexer.enrichment.needs import job_row, subject_key
from shapecrawl_indexer.partition_state import Components, PartitionState
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs, publish_revision
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.sight import Sight
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import JOBS
from shapecrawl_store.tables.jobs import SUBJECT_OF
from shapecrawl_store.tables.sight import UNJUDGED_IMAGES

# Longer than a crawl takes between a result and its next task.
_IDLE_SECONDS = 0.5


class Lookout:
    def __init__(
        self, state: PartitionState, bus: Bus, store: Store, crawls: CrawlConfigs, settings: Settings
    ) -> None:
        self._state = state
        self._bus = bus
        self._store = store
        self._crawls = crawls
        self._model = settings.embedding_model if settings.has_models else None
        self._settled: dict[str, int] = {}
        """For each crawl without sight, the revision in which nothing was left from a time when it had."""
        self._unsampling: set[str] = set()
        """The crawls that do not sample, and have no image put off any more."""
        self._busy_at: dict[str, float] = {}

    async def advance(self, only: Collection[str] | None) -> bool:
        """Returns whether it changed anything."""
        changed = False
        for name, config in list(self._crawls.known.items()):
            if config.state == "deleted" or (only is not None and name not in only):
                continue
            if config.awaits_sight(self._model):
                if self._state.shard.owns(name):
                    await self._embed_subject(config)
            elif self._settled.get(name) != config.revision and not (config.sight and config.sight.problem):
                async with self._state.locked() as parts:
                    if self._crawls.current(name).revision == config.revision:
                        changed |= await self._tend(config, parts)
        return changed

    async def _tend(self, config: CrawlConfig, parts: Components) -> bool:
        name, judge, now = config.name, parts.admission.judge, time.monotonic()
        eye, own = judge.eyes.of(config), {"crawl": name, "slot": parts.crawl_db.shard}
        changed = await judge.advance(config, parts.results.apply)
        if eye.samples:
            self._unsampling.discard(name)
        elif name not in self._unsampling:
            await judge.sampler.bring_back(own)
            self._unsampling.add(name)
        if changed or await self._store.find(UNJUDGED_IMAGES, own, limit=1):
            self._busy_at[name] = now
        elif not config.sees:
            self._settled[name] = config.revision
            if self._state.shard.owns(name):
                await self._store.delete(JOBS, {"request": SUBJECT_OF + name})
        elif any(parts.crawl_db.frontier.out[name, queue] for queue in ("ahead", "images", "pages")):
            self._busy_at[name] = now
        elif now - self._busy_at.setdefault(name, now) >= _IDLE_SECONDS and self._crawls.runs(name):
            changed = await judge.sampler.draw_on_reserve(name)
        return changed

    async def _embed_subject(self, config: CrawlConfig) -> None:
        if self._model is None:
            sight = Sight(problem="the indexer's models are off; see SHAPECRAWL_MODELS")
            return await self._publish(config, sight)
        request = SUBJECT_OF + config.name
        job = job_row(subject_key(config), ("embedding", ""), time.time(), urgent=True, request=request)
        stored = (await self._store.get(JOBS, [job.id])).get(job.id)
        if stored is None:
            await self._store.delete(JOBS, {"request": request})
            await self._store.insert(JOBS, [job])
        elif stored.aims or stored.state == "failed":
            await self._publish(
                config, Sight(model=self._model, aims=stored.aims or [], problem=stored.problem)
            )
            await self._store.delete(JOBS, {"request": request})
        return None

    async def _publish(self, config: CrawlConfig, sight: Sight) -> None:
        sent = await publish_revision(self._bus, config.name, partial(_with_sight, config, sight))
        await self._crawls.at_revision(sent.name, sent.revision)


def _with_sight(made_for: CrawlConfig, sight: Sight, standing: CrawlConfig) -> CrawlConfig:
    """The subject may have been changed meanwhile."""
    same = standing.sight is not None and standing.settings.visual_subject == made_for.settings.visual_subject
    return standing.model_copy(
        update={"revision": standing.revision + 1, **({"sight": sight} if same else {})}
    )
