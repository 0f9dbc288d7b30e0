"""From a `Question`, which is data, to a `Query` and its results."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from shapecrawl_search.model.catalogue import look_up
from shapecrawl_search.model.query import BY_OUTLINE, Example, Query
from shapecrawl_search.model.question import FieldError, Question, UnknownImage, faults_of
from shapecrawl_search.retrieval.example import drawing_in, drawing_of, example_in, example_of, sketch_of
from shapecrawl_search.retrieval.feedback import Marks, refined
from shapecrawl_search.retrieval.photographs import SubjectFinder
from shapecrawl_search.retrieval.results import Result
from shapecrawl_search.retrieval.searcher import Prepared, Searcher
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.extraction import Extraction

Run = Callable[[Callable[[bytes], Example], bytes], Awaitable[Example]]
"""Where a file is decoded. A `WorkerPool`'s `run` bounds the time and memory that this takes."""
Uploaded = Callable[[str], Extraction | None]


async def prepared_query(
    searcher: Searcher, question: Question, run: Run = asyncio.to_thread, top: int = 10
) -> Prepared:
    return searcher.prepared(replace(await query_of(question, searcher.store, run), top=top))


async def query_of(
    question: Question,
    store: Store,
    run: Run = asyncio.to_thread,
    uploaded: Uploaded | None = None,
    finder: SubjectFinder | None = None,
) -> Query:
    """Not yet prepared, so it needs no index. Raises `FieldError`, and for `image` whatever `run` raises."""
    example = await _example(question, store, run, uploaded)
    if finder and example and question.image and not example.sketch and question.by in BY_OUTLINE:
        shapes, problem = await finder.outline(question.image, example.shapes, store)
        example = replace(example, shapes=shapes, outline_problem=problem)
    if example and question.shape:
        if question.shape >= len(example.shapes):
            raise FieldError(f"The example has {len(example.shapes)} shapes, counted from 0.", "shape")
        # Without the whole image's pattern, which would find its likes and not this shape's.
        kept = {name: one for name, one in example.descriptors.items() if name != "pattern"}
        example = replace(example, shapes=[example.shapes[question.shape]], descriptors=kept)
    return Query(
        text=question.text,
        example=example,
        by=question.by,
        matcher=question.matcher.lower(),
        neighbours=question.neighbours,
        fold_copies=question.fold,
        filters=question.filters(),
        crops=question.crops,
        min_score=question.min_score,
        good=tuple(question.good),
        bad=tuple(question.bad),
    )


async def marks_of(store: Store, query: Query) -> Marks:
    """Without the images that have left the store."""
    marked = await look_up(store, {*query.good, *query.bad})
    return Marks(*([marked[at].image for at in sorted(marked.keys() & of)] for of in (query.good, query.bad)))


async def results_of(searcher: Searcher, query: Query) -> list[Result]:
    """Of a prepared query, with its marks."""
    return await refined(searcher, query, await marks_of(searcher.store, query))


async def liked(like: str, store: Store, uploaded: Uploaded | None = None) -> Extraction | ImageRow:
    listed = (await look_up(store, [like])).get(like)
    image = listed.image if listed else uploaded(like) if uploaded else None
    if image:
        return image
    also = ", and no longer among the uploads. Upload it again" if uploaded else ""
    raise UnknownImage(f"The example is not in the store{also}.", "like")


async def _example(question: Question, store: Store, run: Run, uploaded: Uploaded | None) -> Example | None:
    given = [name for name in ("strokes", "polygon", "image", "like") if getattr(question, name) is not None]
    if len(given) > 1:
        raise FieldError(f"Give only one of `{'` and `'.join(given)}`.", given[0])
    if question.strokes is not None:
        with faults_of("strokes"):
            return await asyncio.to_thread(drawing_of, question.strokes)
    if question.polygon is not None:
        with faults_of("polygon"):
            return sketch_of(question.polygon, closed=question.closed)
    image = await liked(question.like, store, uploaded) if question.like else None
    if question.face is not None:
        if not image or question.face >= len(image.faces) or not image.faces[question.face].descriptors:
            raise FieldError("`like` must name a stored image that has such a face, counted from 0.", "face")
        return Example(descriptors=image.faces[question.face].descriptors)
    if question.image is not None:
        return await run(drawing_in if question.sketch else example_in, question.image)
    if image is None:
        return None
    example = example_of(image)
    return await asyncio.to_thread(drawing_in, example.picture) if question.sketch else example
