"""The running services as a command sees them, whether in this process or in a cluster."""

from collections.abc import Callable
from dataclasses import dataclass

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.interface import Store


@dataclass(frozen=True)
class Pipeline:
    settings: Settings
    bus: Bus
    store: Store
    """To read. Only the indexer writes."""
    crawls: CrawlConfigs
    take_on: Callable[[str], None] = lambda name: None
    """Lets one more crawl run in this process."""
    alive: Callable[[], bool] = lambda: True
    """Whether the services in this process are."""
