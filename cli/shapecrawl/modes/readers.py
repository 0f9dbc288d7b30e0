"""The store and its search indexes, for commands that only read."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from shapecrawl.base.live_line import live_line
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Store

if TYPE_CHECKING:
    from shapecrawl_search.retrieval.searcher import Searcher


@contextlib.asynccontextmanager
async def reading_store(settings: Settings) -> AsyncIterator[Store]:
    store = await open_store(settings, write=False)
    try:
        yield store
    finally:
        await store.close()


@contextlib.asynccontextmanager
async def open_searcher(settings: Settings) -> AsyncIterator["Searcher"]:
    """With indexes that have caught up with the store."""
    from shapecrawl_search.index.feeds import feed_of
    from shapecrawl_search.index.indexes import Indexes
    from shapecrawl_search.retrieval.searcher import Searcher

    async with reading_store(settings) as store, contextlib.AsyncExitStack() as held:
        feed = feed_of(settings, store)
        held.push_async_callback(feed.close)
        indexes = await Indexes.open(settings.data / "indexes", store, settings.embedding_model, feed)
        with contextlib.closing(indexes):
            with live_line() as show:
                await indexes.catch_up(lambda done, of: show(f"Indexing {done:,} of {of:,} images"))
            yield Searcher(store, indexes, models=settings.has_models)
