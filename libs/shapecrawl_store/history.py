"""A crawl's figures over time. Only reads, so any process may ask."""

from shapecrawl_store.interface import Store
from shapecrawl_store.outlook import read_outlook
from shapecrawl_store.progress import read_config, read_progress
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import HISTORY, HistoryRow

MOST_POINTS = 300
# Small, since a young crawl gets a point each second.
_SAMPLE_SIZE = 200


async def read_history(store: Store, crawl: str) -> list[HistoryRow]:
    return await store.find(HISTORY, {"crawl": crawl}, order=["at"], limit=2 * MOST_POINTS)


async def point_now(store: Store, crawl: str, now: float) -> HistoryRow:
    progress, outlook = await read_progress(store, crawl), await read_outlook(store, crawl, now, _SAMPLE_SIZE)
    judged = progress.fetched and (await read_config(store, crawl)).settings.has_subject
    return HistoryRow(
        row_id(crawl, repr(now)),
        crawl,
        now,
        progress.fetched,
        progress.images,
        harvest_rate=min(progress.matches / progress.fetched, 1) if judged else None,
        freshness=outlook.freshness if outlook else None,
    )
