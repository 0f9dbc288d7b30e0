"""The store that the settings choose."""

from shapecrawl_runtime import metrics
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.interface import Store
from shapecrawl_store.sqlite import SqliteStore


async def open_store(settings: Settings, *, write: bool) -> Store:
    metrics.start(metrics.STORE_ERRORS, metrics.STORE_ERROR_REASONS)
    if settings.mongo is None:
        return await SqliteStore.open(settings.data, write=write)
    # Imported here so that the embedded mode does not pay for the driver at each start.
    from shapecrawl_store.mongo import MongoStore

    return await MongoStore.open(settings.mongo.get_secret_value(), settings.database, write=write)
