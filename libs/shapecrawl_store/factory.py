"""The store that the settings choose, in the present format."""

import asyncio
import time
from pathlib import Path

from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import warn_seldom
from shapecrawl_store.backends.sqlite import DATABASE_FILE, SqliteStore, WriterRunning, format_of
from shapecrawl_store.interface import FORMAT_VERSION, Store, StoreRefused
from shapecrawl_store.migrations.runner import NotMigrated
from shapecrawl_store.originals import record_place, recorded_place

_POLL_SECONDS = 0.1
# A writer of this release marks the store with its format as soon as it has the lock.
_MARKING_SECONDS = 2


async def open_store(settings: Settings, *, write: bool, ahead: bool = False) -> Store:
    """`ahead` is for a writer that only prepares the store, while the old indexers may still run."""
    metrics.start(metrics.STORE_ERRORS, metrics.STORE_ERROR_REASONS)
    store = await _open_backend(settings, write, ahead)
    if settings.originals:
        try:
            await (record_place if write else recorded_place)(store, settings.originals)
        except BaseException:
            await store.close()
            raise
    return store


async def _open_backend(settings: Settings, write: bool, ahead: bool) -> Store:
    if settings.mongo is None:
        return await (SqliteStore.open(settings.data, write=True) if write else _read_folder(settings.data))
    # Imported here so that the embedded mode does not pay for the driver at each start.
    from shapecrawl_store.backends.mongo import MongoStore

    url = settings.mongo.get_secret_value()
    return await MongoStore.open(url, settings.database, write=write, ahead=ahead)


async def _read_folder(folder: Path) -> SqliteStore:
    """Migrates it first if need be, or waits for the process that does."""
    marked_by = time.monotonic() + _MARKING_SECONDS
    while True:
        try:
            return await SqliteStore.open(folder, write=False)
        except NotMigrated:
            pass
        try:
            await (await SqliteStore.open(folder, write=True)).close()
        except WriterRunning:
            await asyncio.sleep(_POLL_SECONDS)
            if time.monotonic() < marked_by:
                continue
            if await asyncio.to_thread(format_of, folder / DATABASE_FILE) < FORMAT_VERSION:
                raise NotMigrated(
                    f"An earlier release of shapecrawl is writing to {folder}. Stop it or wait for it "
                    "to end, and run this again to migrate the store."
                ) from None
            warn_seldom("waiting for another shapecrawl to migrate the store")
        except StoreRefused as error:
            raise NotMigrated(
                f"The store is from an earlier release, and migrating it needs write access. {error}"
            ) from error
