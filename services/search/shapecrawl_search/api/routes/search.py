"""/api/v1/search"""

import asyncio
import base64
import time
from dataclasses import replace
from typing import Annotated

import fastapi
from pydantic import BaseModel, Field

from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.base import Sha256
from shapecrawl_schemas.images import Point
from shapecrawl_search.api.context import Backend, IsOwner, Served
from shapecrawl_search.api.errors import Refusal, blaming, invalid
from shapecrawl_search.api.models import (
    AddressQuestion,
    Card,
    JsonQuestion,
    Outline,
    SearchRequest,
    outlines_of,
    urls_of,
)
from shapecrawl_search.api.routing import router_for
from shapecrawl_search.model.catalogue import look_up
from shapecrawl_search.model.query import Example, Filters, Query
from shapecrawl_search.retrieval.example import drawing_in, drawing_of, example_of, sketch_of
from shapecrawl_search.retrieval.feedback import Marks
from shapecrawl_search.retrieval.no_results import Cause, count_searched, why_nothing
from shapecrawl_search.retrieval.paging import page_of
from shapecrawl_search.retrieval.results import Result
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.extraction import Extraction
from shapecrawl_vision.matchers.sections import Sections
from shapecrawl_vision.sketches import among_strokes

router = router_for("search")

_FILE = {"schema": {"type": "string", "format": "binary"}}
_IMAGE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}


class Hit(Card):
    score: float
    shape: int | None = Field(description="Which of `shapes` matched.")
    sections: Sections | None = Field(description="What matched, in a search by `part`.")
    face: int | None = Field(description="Which of `faces` matched, in a search of crops.")
    copies: list[str]


class Hits(BaseModel):
    results: list[Hit]
    next_offset: int | None
    total: int = Field(description="How many results there are on all pages, or at least.")
    total_is_exact: bool = Field(description="If not, the search stopped early and there may be more.")
    searched: int = Field(description="How many images pass the words and filters. Each copy counts.")
    why_empty: Cause | None = Field(description="Why there is no result on any page.")
    ranked_by: list[str] = Field(description="What was compared, such as `words` and `meaning`.")
    taken_for: list[str] = Field(description="What a model takes the drawing for, the likeliest first.")
    notices: list[str] = Field(description="Why the results are poorer than they could be.")
    silhouette: list[Point] | None = Field(default=None, description="Of `strokes`, in their units.")


class Upload(BaseModel):
    id: str
    width: int
    height: int
    shapes: list[Outline]
    thumbnail: str = Field(description="A `data:` URL.")


@router.get("")
async def search(
    question: Annotated[AddressQuestion, fastapi.Query()], backend: Served, owner: IsOwner
) -> Hits:
    """Find images by a drawing, an outline, an example or words. Words and filters narrow down the others."""
    return await _asked(backend, question, owner)


@router.post("")
async def search_with_json(question: JsonQuestion, backend: Served, owner: IsOwner) -> Hits:
    return await _asked(backend, question, owner)


@router.post("/image", openapi_extra=_IMAGE_BODY)
async def search_with_image(
    question: Annotated[SearchRequest, fastapi.Query()],
    request: fastapi.Request,
    backend: Served,
    owner: IsOwner,
) -> Hits:
    """Find images like the one that is the request's body."""
    _, traced = await backend.uploads.receive(request)
    return await _answer(backend, question, await _example_in(traced, question), owner)


@router.post("/examples", openapi_extra=_IMAGE_BODY)
async def upload_example(request: fastapi.Request, backend: Served) -> Upload:
    """Trace the image that is the request's body. For a while, its id serves as `like`."""
    return _shown(*await backend.uploads.receive(request))


@router.get("/examples/{like}")
async def get_example(like: Sha256, backend: Served) -> Upload:
    """What `like` stands for, be it an upload or a stored image."""
    return _shown(like, await _liked(backend, like))


def _shown(sha256: str, image: Extraction | ImageRow) -> Upload:
    thumbnail = f"data:image/jpeg;base64,{base64.b64encode(image.thumbnail).decode()}"
    shapes = outlines_of(image.shapes)
    return Upload(id=sha256, width=image.width, height=image.height, shapes=shapes, thumbnail=thumbnail)


async def _asked(backend: Backend, question: AddressQuestion | JsonQuestion, owner: bool) -> Hits:
    example = await _example(backend, question)
    hits = await _answer(backend, question, example, owner)
    if example and example.shapes and (strokes := question.lines()):
        hits.silhouette = among_strokes(example.shapes[0].polygon, strokes)
    return hits


async def _example(backend: Backend, question: AddressQuestion | JsonQuestion) -> Example | None:
    like = question.like
    with blaming("strokes"):
        strokes = question.lines()
        if strokes is not None:
            if like or question.polygon:
                raise invalid({"strokes": "Give only one of `strokes`, `polygon` and `like`."})
            return await asyncio.to_thread(drawing_of, strokes)
    with blaming("polygon"):
        points = question.points()
        if points is not None:
            if like:
                raise invalid({"polygon": "Give either a polygon or `like`."})
            return sketch_of(points, closed=question.closed)
    image = await _liked(backend, like) if like else None
    if question.face is None:
        return await _example_in(image, question) if image else None
    if not image or question.face >= len(image.faces) or not image.faces[question.face].descriptors:
        raise invalid({"face": "`like` must name a stored image that has such a face, counted from 0."})
    return Example(descriptors=image.faces[question.face].descriptors)


async def _example_in(image: Extraction | ImageRow, question: SearchRequest) -> Example:
    example = example_of(image)
    return await asyncio.to_thread(drawing_in, example.picture) if question.sketch else example


async def _liked(backend: Backend, like: str) -> Extraction | ImageRow:
    listed = (await look_up(backend.store, [like])).get(like)
    image = listed.image if listed else backend.uploads.get(like)
    if image:
        return image
    fault = "The example is not in the store, and no longer among the uploads. Upload it again."
    raise Refusal(404, fault, {"like": fault})


async def _answer(backend: Backend, question: SearchRequest, example: Example | None, owner: bool) -> Hits:
    if example and question.shape:
        if question.shape >= len(example.shapes):
            raise invalid({"shape": f"The example has {len(example.shapes)}, counted from 0."})
        # Without the whole image's pattern, which would find its likes and not this shape's.
        kept = {name: one for name, one in example.descriptors.items() if name != "pattern"}
        example = replace(example, shapes=[example.shapes[question.shape]], descriptors=kept)
    query = Query(
        text=question.text, example=example, by=question.by, filters=question.filters(), crops=question.crops
    )
    if not (example or query.text.strip() or question.good or query.filters != Filters()):
        raise Refusal(422, "Say what to search with: `strokes`, `polygon`, `like`, `text` or a filter.")

    async def find(searcher: Searcher) -> Hits:
        marked = await look_up(searcher.store, {*question.good, *question.bad})
        good, bad = (
            [marked[at].image for at in sorted(marked.keys() & of)] for of in (question.good, question.bad)
        )
        asked, notices, _ = searcher.prepared(query, by_owner=owner)
        page = await page_of(searcher, asked, Marks(good, bad), question.offset, question.limit)
        return Hits(
            results=[_hit(result, owner) for result in page.results],
            next_offset=page.next_offset,
            total=page.total,
            total_is_exact=page.total_is_exact,
            searched=await count_searched(searcher, asked),
            why_empty=None if page.total else await why_nothing(searcher, asked, bad_marks=bool(bad)),
            ranked_by=asked.ranked_by,
            taken_for=list(asked.meaning.taken_for if asked.meaning else ()),
            notices=list(notices),
        )

    began = time.perf_counter()
    hits = await backend.searching(find)
    way = "meaning" if "meaning" in hits.ranked_by else hits.ranked_by[0]
    metrics.SEARCHES.labels(way).observe(time.perf_counter() - began)
    return hits


def _hit(result: Result, owner: bool) -> Hit:
    document = result.document()
    urls = [url for one in (result.listed, *result.copies) for url in urls_of(one, owner)]
    return Hit.of(
        result.listed,
        owner,
        urls=list(dict.fromkeys(urls)),
        **{name: document[name] for name in ("score", "pages", "copies")},
        shape=result.listed.image.shapes.index(result.shape) if result.shape else None,
        sections=result.sections,
        face=result.face,
    )
