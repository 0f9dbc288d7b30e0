"""An old store under new topics, as after a restore from a backup."""

import asyncio

from shapecrawl_indexer.jobs.restore_configs import restore_configs
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.tables import CRAWLS, CrawlRow


async def test_stored_crawls_return_to_the_topic_and_never_replace_newer_ones(tmp_path):
    lost = CrawlConfig(name="lost", revision=3, state="paused", settings=CrawlSettings(delay=30))
    old, new = (CrawlConfig(name="kept", revision=revision) for revision in (1, 2))
    store, bus = await SqliteStore.open(tmp_path, write=True), MemoryBus(Settings())
    await store.put(CRAWLS, [CrawlRow(config.name, config) for config in (lost, old)])
    await bus.publish([encode(CRAWLS_CONFIG, new.name, new)])
    crawls = CrawlConfigs(bus)
    following = asyncio.create_task(crawls.run())
    await restore_configs(store, bus, crawls)
    assert crawls.known == {"lost": lost, "kept": new}
    assert sum((await bus.end_offsets([CRAWLS_CONFIG.name])).values()) == 2
    following.cancel()
    await store.close()
