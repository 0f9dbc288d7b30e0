"""The running services as a command sees them, whether in this process or in a cluster."""

from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from shapecrawl_runtime.bus import Bus
from shapecrawl_runtime.crawls import Crawls
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.interface import Store


@dataclass(frozen=True)
class Pipeline:
    settings: Settings
    bus: Bus
    store: Store
    """To read. Only the indexer writes."""
    crawls: Crawls


def open_pipeline(settings: Settings, crawls: Collection[str]) -> AbstractAsyncContextManager[Pipeline]:
    """Embedded, only these crawls run. A cluster runs all that it knows."""
    if settings.clustered:
        from shapecrawl.cluster import cluster_pipeline

        return cluster_pipeline(settings)
    from shapecrawl.embedded import embedded_pipeline

    return embedded_pipeline(settings, frozenset(crawls))
