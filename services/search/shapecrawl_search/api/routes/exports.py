"""/api/v1/exports"""

import contextlib
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from shapecrawl_runtime.workers.pool import WorkerPool
from shapecrawl_schemas.base import Sha256
from shapecrawl_search.api.context import Backend, IsOwner, PlannedExport, Served
from shapecrawl_search.api.errors import Refusal, invalid
from shapecrawl_search.api.middleware import PREFIX
from shapecrawl_search.api.models import InAddress, question_in
from shapecrawl_search.api.packed_folders import packed
from shapecrawl_search.api.routing import Asked, router_for
from shapecrawl_search.exports import Export, ExportRequest, Format, Records, format_named, start_download
from shapecrawl_search.exports.choosing import with_results
from shapecrawl_search.exports.formats import check_fit
from shapecrawl_search.exports.omissions import Omissions, Reason
from shapecrawl_search.exports.request import CUT_SHORT, FaceTreatment, ImagesAs, Pick
from shapecrawl_search.model.catalogue import is_large
from shapecrawl_search.model.query import MOST_RESULTS
from shapecrawl_search.model.question import Question
from shapecrawl_search.retrieval.asking import marks_of
from shapecrawl_search.retrieval.paging import page_of
from shapecrawl_search.retrieval.searcher import Searcher

router = router_for("exports")

Extension = Literal["zip", "jsonl", "csv", "parquet", "tar"]
MOST_HASHES = 10_000
_PLAN_SECONDS = 3600
_FOLDERS_ARE_OWNERS = (
    "Only a token that may write gets a folder, since it is first made on the server's disk."
)


class _Shaping(Asked):
    top: int | None = Field(default=None, ge=1, le=MOST_RESULTS)
    """Only so many of the search's results, the best first."""
    unique: bool = False
    """One picture for each group of copies. A search folds its copies anyway."""
    resize: int | None = Field(default=None, ge=1, lt=2**16)
    """For `zip` and `tar`: shrink each image until its longer side has at most so many pixels."""
    images_as: ImagesAs | None = None
    """For `zip` and `tar`. By default the stored format, and `jpeg` for `tar`."""
    faces: FaceTreatment | None = None
    """For `zip` and `tar`: a crop of each face, or the images with their faces blurred."""


class Wanted(_Shaping, InAddress):
    pass


class ExportQuestion(_Shaping, Question):
    extension: Extension = "zip"
    """`tar` is a WebDataset shard."""
    folder: Literal["coco", "folder", "webdataset"] | None = None
    """In place of `extension`: the folder of this format, as a tar. It needs a token that may write."""
    hashes: list[Sha256] | None = Field(default=None, max_length=MOST_HASHES)
    """These images, in this order, in place of a search."""
    every_match: bool = False
    """In place of the results of a search for `text`, all images whose own words match it."""


class LeftOutImage(BaseModel):
    sha256: str
    url: str = Field(description="Empty if it has none.")
    detail: str


class LeftOut(BaseModel):
    reason: Reason
    count: int
    message: str = Field(description="Such as `2 copies of other images.`")
    images: list[LeftOutImage] = Field(description="The first ten.")


class ExportOutcome(BaseModel):
    count: int
    left_out: list[LeftOut]


class ExportPlan(BaseModel):
    count: int = Field(description="Of images or crops, unless a file then proves unreadable.")
    left_out: list[LeftOut]
    notices: list[str]
    download: str = Field(description="The path to GET the file from, within an hour.")


@router.post("")
async def plan_export(asked: ExportQuestion, backend: Served, owner: IsOwner) -> ExportPlan:
    """Count what an export of images will hold and leave out, and get the address of its download."""
    question, format = question_in(asked), _format_of(asked.extension)
    ranks = question.ranks or asked.top is not None
    if ranks and (asked.hashes is not None or asked.every_match):
        name = "every_match" if asked.every_match else "hashes"
        raise invalid({name: "It goes with words and filters, but not with an example, marks or a cut."})
    request, notices = _request("images", question, asked, backend, owner), list[str]()
    if asked.hashes is not None:
        request = replace(request, picks=[Pick(sha256) for sha256 in asked.hashes])
    if asked.folder:
        if not owner:
            raise invalid({"folder": _FOLDERS_ARE_OWNERS}, 403)
        check_fit(request, format_named(asked.folder), single_file=False)
        format = packed(format_named(asked.folder), backend.settings.data)
    check_fit(request, format, single_file=True)
    if ranks or (question.text.strip() and asked.hashes is None and not asked.every_match):
        request, notices = await _searched(request, question, asked.top, backend)
    async with _opened(request, backend) as export:
        await export.check()
        count = await export.count(with_files=bool(format.images_as))
    key, until = secrets.token_hex(16), time.monotonic() + _PLAN_SECONDS
    backend.exports.put(
        (backend.caller.crawls, key), PlannedExport(request, format, until, needs_owner=bool(asked.folder))
    )
    return ExportPlan(
        count=count,
        left_out=_left_out(export.omissions),
        notices=notices,
        download=f"{PREFIX}/exports/downloads/{key}",
    )


@router.get("/downloads/{key}/report")
async def report_download(key: str, backend: Served) -> ExportOutcome:
    """What a download has held and left out, with the files that proved unreadable on the way."""
    plan = backend.exports.get((backend.caller.crawls, key))
    if not plan or not plan.outcome:
        raise Refusal(404, "This download has not ended, or has expired.")
    count, omissions = plan.outcome
    return ExportOutcome(count=count, left_out=_left_out(omissions))


def _left_out(omissions: Omissions) -> list[LeftOut]:
    return [
        LeftOut(
            reason=reason,
            count=number,
            message=omissions.sentence(reason),
            images=[LeftOutImage.model_validate(one._asdict()) for one in omissions.first[reason]],
        )
        for reason, number in omissions.counts.items()
    ]


async def _planned(key: str, backend: Served, owner: IsOwner) -> AsyncIterator[tuple[Export, PlannedExport]]:
    plan = backend.exports.get((backend.caller.crawls, key))
    if not plan or plan.until < time.monotonic():
        raise Refusal(404, "This download has expired. Ask for the export again.")
    if plan.needs_owner and not owner:
        raise Refusal(403, _FOLDERS_ARE_OWNERS)
    async with _opened(replace(plan.request, by_owner=owner), backend) as export:
        yield export, plan


async def _addressed(
    records: Records, extension: Extension, asked: Annotated[Wanted, Query()], backend: Served, owner: IsOwner
) -> AsyncIterator[tuple[Export, Format]]:
    question, format = asked.question(), _format_of(extension)
    request = _request(records, question, asked, backend, owner)
    if question.ranks or asked.top is not None:
        check_fit(replace(request, picks=[]), format, single_file=True)
        request, notices = await _searched(request, question, asked.top, backend)
        if CUT_SHORT in notices:  # A file has no place to say so.
            raise invalid({"top": f"{CUT_SHORT} Or give `top`."})
    async with _opened(request, backend) as export:
        yield export, format


@router.get("/downloads/{key}", response_class=StreamingResponse, responses={200: {"content": {"*/*": {}}}})
async def download_planned(
    opened: Annotated[tuple[Export, PlannedExport], Depends(_planned)],
) -> StreamingResponse:
    """The file that `POST /exports` has counted. A link to it lets a browser save it as it arrives."""
    export, plan = opened
    return await _download(export, plan.format, plan)


@router.get(
    "/{records}.{extension}", response_class=StreamingResponse, responses={200: {"content": {"*/*": {}}}}
)
async def download_export(opened: Annotated[tuple[Export, Format], Depends(_addressed)]) -> StreamingResponse:
    """All records that pass the words and filters. With an example, marks or a cut, a search's results."""
    return await _download(*opened)


def _format_of(extension: Extension) -> Format:
    return format_named("webdataset" if extension == "tar" else extension)


def _request(
    records: Records, question: Question, asked: _Shaping, backend: Backend, owner: bool
) -> ExportRequest:
    if asked.images_as == "original" and not owner:
        fault = "Only a token that may write gets originals, as they may tell where a photograph was taken."
        raise invalid({"images_as": fault}, 403)
    return ExportRequest(
        records,
        question.filters(),
        question.text,
        images_as=asked.images_as,
        faces=asked.faces,
        by_owner=owner,
        opt_outs=backend.settings.data_set_opt_outs,
        unique=asked.unique,
        resize=asked.resize,
        reports_inside=True,
    )


async def _searched(
    request: ExportRequest, question: Question, top: int | None, backend: Backend
) -> tuple[ExportRequest, list[str]]:
    """With the results as the pages of `/search` give them, and that search's notices."""
    if question.is_empty:
        raise Refusal(422, "Say what to search with: `strokes`, `polygon`, `like`, `text` or a filter.")
    query = await backend.query_of(question)

    async def find(searcher: Searcher) -> tuple[ExportRequest, list[str]]:
        asked, notices, _ = searcher.prepared(query, by_owner=backend.caller.runs_server)
        page = await page_of(searcher, asked, await marks_of(searcher.store, asked), 0, top or MOST_RESULTS)
        cut = top is None and not page.total_is_exact
        return with_results(request, page.results), [*notices, *([CUT_SHORT] if cut else [])]

    return await backend.searching(find)


@contextlib.asynccontextmanager
async def _opened(request: ExportRequest, backend: Backend) -> AsyncIterator[Export]:
    """With a store and a worker of its own until the last byte is sent, so that it holds up no search."""
    settings = backend.settings
    if request.needs_indexes:
        await backend.until_ready()
    if request.indexed_filters and await is_large(backend.whole_store):
        request = replace(request, indexes_are_current=await backend.next_catch_up())
    model = settings.embedding_model if settings.has_models else ""
    with backend.downloads:
        async with backend.own_store() as store:
            pool = WorkerPool(1, settings.work_timeout, settings.work_memory)
            try:
                yield Export(store, request, backend.indexes, pool, model)
            finally:
                await pool.close()


async def _download(export: Export, format: Format, plan: PlannedExport | None = None) -> StreamingResponse:
    download = await start_download(export, format)
    # Up to here a failure can still be told.
    first = await anext(download.chunks, b"")

    async def chunks() -> AsyncIterator[bytes]:
        yield first
        async for chunk in download.chunks:
            yield chunk
        if plan:
            plan.outcome = export.exported, export.omissions

    headers = {"Content-Disposition": f'attachment; filename="{export.request.records}{download.extension}"'}
    return StreamingResponse(chunks(), 200, headers, download.media_type)
