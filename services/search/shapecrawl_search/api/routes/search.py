"""/api/v1/search"""

import base64
import time
from typing import Annotated

import fastapi
from pydantic import BaseModel, Field

from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.base import Sha256
from shapecrawl_schemas.images import Point
from shapecrawl_search.api.context import Backend, IsOwner, Served
from shapecrawl_search.api.errors import Refusal
from shapecrawl_search.api.models import (
    AddressQuestion,
    Card,
    JsonQuestion,
    Outline,
    SearchRequest,
    outlines_of,
    question_in,
    urls_of,
)
from shapecrawl_search.api.routing import router_for
from shapecrawl_search.model.question import Question
from shapecrawl_search.retrieval.asking import liked, marks_of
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
    return await _answer(backend, question.question(), question.offset, question.limit, owner)


@router.post("")
async def search_with_json(question: JsonQuestion, backend: Served, owner: IsOwner) -> Hits:
    return await _answer(backend, question_in(question), question.offset, question.limit, owner)


@router.post("/image", openapi_extra=_IMAGE_BODY)
async def search_with_image(
    question: Annotated[SearchRequest, fastapi.Query()],
    request: fastapi.Request,
    backend: Served,
    owner: IsOwner,
) -> Hits:
    """Find images like the one that is the request's body."""
    sha256, _ = await backend.uploads.receive(request)
    return await _answer(backend, question_in(question, like=sha256), question.offset, question.limit, owner)


@router.post("/examples", openapi_extra=_IMAGE_BODY)
async def upload_example(request: fastapi.Request, backend: Served) -> Upload:
    """Trace the image that is the request's body. For a while, its id serves as `like`."""
    return _shown(*await backend.uploads.receive(request))


@router.get("/examples/{like}")
async def get_example(like: Sha256, backend: Served) -> Upload:
    """What `like` stands for, be it an upload or a stored image."""
    return _shown(like, await liked(like, backend.store, backend.uploads.get))


def _shown(sha256: str, image: Extraction | ImageRow) -> Upload:
    thumbnail = f"data:image/jpeg;base64,{base64.b64encode(image.thumbnail).decode()}"
    shapes = outlines_of(image.shapes)
    return Upload(id=sha256, width=image.width, height=image.height, shapes=shapes, thumbnail=thumbnail)


async def _answer(backend: Backend, question: Question, offset: int, limit: int, owner: bool) -> Hits:
    query = await backend.query_of(question)
    if question.is_empty:
        raise Refusal(422, "Say what to search with: `strokes`, `polygon`, `like`, `text` or a filter.")

    async def find(searcher: Searcher) -> Hits:
        asked, notices, _ = searcher.prepared(query, by_owner=backend.caller.runs_server)
        page = await page_of(searcher, asked, await marks_of(searcher.store, asked), offset, limit)
        return Hits(
            results=[_hit(result, owner) for result in page.results],
            next_offset=page.next_offset,
            total=page.total,
            total_is_exact=page.total_is_exact,
            searched=await count_searched(searcher, asked),
            why_empty=None if page.total else await why_nothing(searcher, asked, bad_marks=bool(asked.bad)),
            ranked_by=asked.ranked_by,
            taken_for=list(asked.meaning.taken_for if asked.meaning else ()),
            notices=list(notices),
        )

    began = time.perf_counter()
    hits = await backend.searching(find)
    way = "meaning" if "meaning" in hits.ranked_by else hits.ranked_by[0]
    metrics.SEARCHES.labels(way).observe(time.perf_counter() - began)
    if query.example and query.example.shapes and question.strokes:
        hits.silhouette = among_strokes(query.example.shapes[0].polygon, question.strokes)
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
