"""The store, for commands that only read it."""

import contextlib
from collections.abc import AsyncIterator

from shapecrawl_runtime.settings import Settings
from shapecrawl_store.interface import Store
from shapecrawl_store.opening import open_store


@contextlib.asynccontextmanager
async def reading_store(settings: Settings) -> AsyncIterator[Store]:
    store = await open_store(settings, write=False)
    try:
        yield store
    finally:
        await store.close()
