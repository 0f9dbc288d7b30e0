"""From the options of a search to its questions and queries."""

import contextlib
from collections.abc import AsyncIterator
from functools import partial

from shapecrawl.inputs.images import Tracer, cause_of, read_image
from shapecrawl.inputs.polygons import read_polygon
from shapecrawl.options.search import SearchOptions
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.model.catalogue import look_up
from shapecrawl_search.model.query import Query
from shapecrawl_search.model.question import Question
from shapecrawl_search.retrieval.asking import query_of
from shapecrawl_search.retrieval.photographs import SubjectFinder
from shapecrawl_store.interface import Store


def only_question(options: SearchOptions) -> Question:
    """For a command that takes one search. The question holds the example's file."""
    if options.example_count > 1:
        raise ShapecrawlError("Give only one --image, --sketch or --polygon.")
    for file in (*(options.images or ()), *(options.sketches or ())):
        try:
            return options.question(image=read_image(file), sketch=bool(options.sketches))
        except OSError as error:
            raise ShapecrawlError(f"Cannot read {file}: {cause_of(error)}.") from None
    return options.question(polygon=read_polygon(options.polygon) if options.polygon else None)


async def queries(options: SearchOptions, store: Store, tracer: Tracer) -> AsyncIterator[tuple[str, Query]]:
    """One for each example, after its name. The tracer reports and counts the files that cannot be read."""
    question = options.question()
    marked = {*question.good, *question.bad}
    for unknown in sorted(marked - (await look_up(store, marked)).keys()):
        raise ShapecrawlError(f"No image has the SHA-256 {unknown}, so it cannot be marked.")

    async def of_file(data: bytes, *, sketch: bool) -> Query:
        return await query_of(
            options.question(image=data, sketch=sketch), store, tracer.pool.run, finder=finder
        )

    async with subject_finder(tracer.settings, store) as finder:
        for sketch, files in ((False, options.images), (True, options.sketches)):
            async for file, query in tracer.each(partial(of_file, sketch=sketch), files or ()):
                yield str(file), query
    if options.polygon:
        yield options.polygon, await query_of(options.question(polygon=read_polygon(options.polygon)), store)
    elif not options.example_count:
        yield options.text, await query_of(question, store)


@contextlib.asynccontextmanager
async def subject_finder(settings: Settings, store: Store) -> AsyncIterator[SubjectFinder]:
    async def fetch() -> None:
        from shapecrawl.actions.models import fetch_models

        await fetch_models(settings, [settings.subject_model])

    finder = SubjectFinder(settings, store, fetch)
    try:
        yield finder
    finally:
        await finder.close()


async def fetch_model(settings: Settings) -> None:
    """Only so that a first download shows its progress. The searcher reports a failure."""
    from shapecrawl.actions.models import fetch_models
    from shapecrawl_models.errors import ModelError

    with contextlib.suppress(ModelError):
        await fetch_models(settings, [settings.embedding_model])
