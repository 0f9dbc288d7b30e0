"""Making a watch from the options of a search."""

import asyncio
import contextlib

from shapecrawl.actions.search import fetch_model, only_question, subject_finder
from shapecrawl.base import terminal
from shapecrawl.inputs.images import Tracer
from shapecrawl.modes.readers import reading_store
from shapecrawl.options.search import SearchOptions
from shapecrawl_control.watches import check_room_for
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerLost
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.watches import Watch
from shapecrawl_search.retrieval.asking import query_of
from shapecrawl_search.retrieval.preparation import gains_from_model
from shapecrawl_search.watches.making import check_name, make_watch
from shapecrawl_store.backends.sqlite import WriterRunning
from shapecrawl_store.factory import open_store
from shapecrawl_vision.base.errors import ImageError


async def new_watch(settings: Settings, name: str, options: SearchOptions, webhook: str) -> Watch:
    check_name(name)
    question = only_question(options)
    files = [*(options.images or ()), *(options.sketches or ())]
    if not settings.clustered:
        await _make_store(settings)
    async with reading_store(settings) as store, Tracer(settings) as tracer:
        await check_room_for(store, name)
        try:
            async with subject_finder(settings, store) as finder:
                query = await query_of(question, store, tracer.pool.run, finder=finder)
        except (ImageError, WorkerLost) as error:
            raise ShapecrawlError(f"Cannot read {files[0]}: {error}.") from None
    if settings.has_models and gains_from_model(query):
        await fetch_model(settings)
    example_name = files[0].name.encode(errors="replace").decode() if files else "a polygon"
    return await asyncio.to_thread(make_watch, query, settings, webhook, example_name)


async def _make_store(settings: Settings) -> None:
    """A watch may come before the first crawl."""
    with contextlib.suppress(WriterRunning):
        await (await open_store(settings, write=True)).close()


async def warn_without_watcher(settings: Settings) -> None:
    if settings.clustered:
        from shapecrawl.modes.cluster import has_members

        if not await has_members(settings, "watcher"):
            terminal.warn("No watcher is running, so matches wait. Start `shapecrawl run watcher`.")
