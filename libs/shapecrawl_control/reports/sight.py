"""Whether a crawl waits for the models. It only reads, so any process may ask."""

from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import JOBS
from shapecrawl_store.tables.jobs import SUBJECT_OF
from shapecrawl_store.tables.sight import UNJUDGED_IMAGES


async def waits_for_models_since(store: Store, config: CrawlConfig) -> float | None:
    """For its subject, or for the verdict on the image that has waited longest."""
    if config.sight is None:
        return None
    for job in await store.find(JOBS, {"request": SUBJECT_OF + config.name}, limit=1):
        return job.asked_at
    held = await store.find(UNJUDGED_IMAGES, {"crawl": config.name}, order=["at"], limit=1)
    return held[0].at if held else None
