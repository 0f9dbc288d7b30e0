"""Building each service's stages. A process imports only the services that it runs."""

import contextlib
import importlib.util
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_runtime.service.stage import Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerPool
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.interface import Store


@dataclass(frozen=True)
class Stages:
    settings: Settings
    bus: Bus
    crawls: CrawlConfigs

    async def of_service(self, name: str, held: contextlib.AsyncExitStack) -> list[Stage]:
        """A stage for each of the service's groups. `held` closes what they need."""
        match name:
            case "fetcher":
                return [self.fetcher()]
            case "parser":
                return [self.parser(self._pool(held))]
            case "shaper":
                return [self.shaper(self._pool(held))]
            case "indexer":
                store = await self._store(held)
                return [self.originals(store), self.indexer(store)]
            case "embedder":
                return [self.embedder()]
            case "renderer":
                from shapecrawl_runtime.chromium import find_chromium

                find_chromium(self.settings)
                return [self.renderer()]
            case "watcher":
                return [self.watcher(await self._store(held, write=False))]
            case "warc":
                return [self.warc()]
        raise LookupError(f"the service {name} has no stages")

    def _pool(self, held: contextlib.AsyncExitStack) -> WorkerPool:
        pool = WorkerPool(self.settings.workers or 1, self.settings.work_timeout, self.settings.work_memory)
        held.push_async_callback(pool.close)
        return pool

    async def _store(self, held: contextlib.AsyncExitStack, *, write: bool = True) -> Store:
        from shapecrawl_store.factory import open_store

        store = await open_store(self.settings, write=write)
        held.push_async_callback(store.close)
        return store

    def fetcher(self) -> Stage:
        from shapecrawl_fetcher.service import FetcherStage

        return FetcherStage(self.bus, self.crawls, self.settings)

    def parser(self, pool: WorkerPool) -> Stage:
        from shapecrawl_parser.service import ParserStage

        return ParserStage(self.bus, self.crawls, self.settings, pool)

    def shaper(self, pool: WorkerPool) -> Stage:
        from shapecrawl_shaper.service import ShaperStage

        return ShaperStage(self.bus, self.crawls, self.settings, pool)

    def embedder(self) -> Stage:
        from shapecrawl_embedder.service import EmbedderStage

        return EmbedderStage(self.bus, self.settings)

    def renderer(self) -> Stage:
        from shapecrawl_renderer.service import RendererStage

        return RendererStage(self.bus, self.crawls, self.settings)

    def watcher(self, store: Store) -> Stage:
        from shapecrawl_search.watches.service import WatcherStage

        return WatcherStage(self.bus, store, self.settings)

    def warc(self, on_failure: Callable[[str], Awaitable[None]] | None = None) -> Stage:
        if importlib.util.find_spec("warcio") is None:
            raise ShapecrawlError("WARC files need warcio, of the extra `warc`. Run: pip install warcio")
        from shapecrawl_warc.service import WarcStage

        return WarcStage(self.settings, on_failure)

    def originals(self, store: Store) -> Stage:
        from shapecrawl_indexer.content.originals import OriginalsStage

        return OriginalsStage(store, self.settings)

    def indexer(self, store: Store, only: Collection[str] | None = None, *, enriching: bool = True) -> Stage:
        from shapecrawl_indexer.service import IndexerStage

        return IndexerStage(self.bus, store, self.crawls, self.settings, only=only, enriching=enriching)


@contextlib.asynccontextmanager
async def probed(
    settings: Settings, *, alive: Callable[[], bool], ready: Callable[[], bool]
) -> AsyncIterator[None]:
    if settings.metrics_port is None:
        yield
        return
    from shapecrawl_runtime.service.probes import serving_probes

    async with serving_probes(settings.metrics_host, settings.metrics_port, alive, ready):
        yield


def probed_loops(settings: Settings, loops: Sequence[ServiceLoop]) -> AbstractAsyncContextManager[None]:
    return probed(
        settings,
        alive=lambda: all(loop.alive for loop in loops),
        ready=lambda: bool(loops) and all(loop.ready for loop in loops),
    )
