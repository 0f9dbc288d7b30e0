"""The crawls that the store knows."""

from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlConfig
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables import CRAWLS, TALLIES


async def stored_crawls(store: Store) -> dict[str, CrawlConfig]:
    configs = {row.config.name: row.config async for rows in scan(store, CRAWLS) for row in rows}
    # A crawl that was started through urls.todo has counts and no configuration.
    names = {*configs, *(name for (name,) in await store.count(TALLIES, {}, by=["crawl"]))} - {ALL_CRAWLS}
    return {name: configs.get(name) or CrawlConfig(name=name) for name in sorted(names)}


async def overall_config(store: Store) -> CrawlConfig:
    """The state and the bandwidth that hold for all crawls."""
    row = (await store.get(CRAWLS, [ALL_CRAWLS])).get(ALL_CRAWLS)
    return row.config if row else CrawlConfig(name=ALL_CRAWLS)
