"""Giving new topics the crawls of an older store, which would otherwise run with the default settings."""

import contextlib

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables import CRAWLS


async def restore_configs(store: Store, bus: Bus, crawls: CrawlConfigs) -> None:
    stored = [row.config async for rows in scan(store, CRAWLS) for row in rows]
    unknown = [one for one in stored if one.revision and not crawls.current(one.name).revision]
    if not unknown:
        return
    # Our copy may only be late, and an old revision must never follow a newer one on a compacted topic.
    async with contextlib.aclosing(bus.follow(CRAWLS_CONFIG.name)) as batches:
        present = {record.key for record in await anext(batches)}
    lost = [config for config in unknown if config.name.encode() not in present]
    await bus.publish([encode(CRAWLS_CONFIG, config.name, config) for config in lost], urgent=True)
    for config in lost:
        await crawls.at_revision(config.name, config.revision)
