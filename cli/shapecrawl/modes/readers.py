"""The store and its search indexes, for commands that only read."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from shapecrawl.base import terminal
from shapecrawl.base.live_line import live_line
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Store

if TYPE_CHECKING:
    from shapecrawl_search.index.indexes import Indexes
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
    """With indexes that have caught up with the store: the search service's, if the settings name it."""
    from shapecrawl_search.retrieval.searcher import Searcher

    async with reading_store(settings) as store:
        asks = settings.clustered and settings.search_url
        async with _service_indexes(settings) if asks else _own_indexes(settings, store) as indexes:
            yield Searcher(store, indexes, models=settings.has_models)


@contextlib.asynccontextmanager
async def current_indexes(settings: Settings, store: Store) -> AsyncIterator["Indexes | None"]:
    """For work that can do without: the search service's, if they would save time and lack nothing."""
    from shapecrawl_search.model.catalogue import is_large

    if not (settings.clustered and settings.search_url and await is_large(store)):
        yield None
        return
    from shapecrawl_search.remote.connection import Connection
    from shapecrawl_search.remote.indexes import remote_indexes

    with contextlib.closing(Connection(settings)) as connection:
        try:
            indexes, current = await remote_indexes(connection, settings)
        except ShapecrawlError as error:
            terminal.note(f"{error} Meanwhile, every image is read.")
            current = False
        yield indexes if current else None


@contextlib.asynccontextmanager
async def _service_indexes(settings: Settings) -> AsyncIterator["Indexes"]:
    from shapecrawl_search.remote.connection import Connection
    from shapecrawl_search.remote.indexes import remote_indexes

    with contextlib.closing(Connection(settings)) as connection:
        indexes, current = await remote_indexes(connection, settings)
        if not current:
            terminal.note(f"{connection.name} is behind, so the newest images may be missing.")
        yield indexes


@contextlib.asynccontextmanager
async def _own_indexes(settings: Settings, store: Store) -> AsyncIterator["Indexes"]:
    from shapecrawl_search.index.feeds import feed_of
    from shapecrawl_search.index.indexes import Indexes
    from shapecrawl_search.model.catalogue import is_large

    async with contextlib.AsyncExitStack() as held:
        feed, reachable = feed_of(settings, store), True
        held.push_async_callback(feed.close)
        try:
            await feed.end()
        except Unavailable as error:
            reachable = False
            terminal.note(f"{error} Until then, each search compares its indexes with the whole store.")
        folder = settings.data / "indexes"
        indexes = await Indexes.open(folder, store, settings.embedding_model, feed if reachable else None)
        held.callback(indexes.close)
        if settings.clustered and indexes.is_unbuilt and await is_large(store):
            terminal.note(
                f"Building search indexes in {folder}. To ask the cluster's search service instead, "
                "set SHAPECRAWL_SEARCH_URL and SHAPECRAWL_TOKEN."
            )
        with live_line() as show:
            await indexes.catch_up(lambda done, of: show(f"Indexing {done:,} of {of:,} images"))
        yield indexes
