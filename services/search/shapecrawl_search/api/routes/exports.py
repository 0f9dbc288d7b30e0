"""/api/v1/exports"""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import Depends, Query
from fastapi.responses import StreamingResponse

from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_runtime.workers.pool import WorkerPool
from shapecrawl_search.api.context import IsOwner, Served
from shapecrawl_search.api.routing import router_for
from shapecrawl_search.exports import Export, ExportRequest, Records, format_named, start_download
from shapecrawl_search.exports.request import FaceTreatment
from shapecrawl_search.model.question import Narrowing
from shapecrawl_store.factory import open_store

router = router_for("exports")


class Wanted(Narrowing):
    faces: FaceTreatment | None = None
    """For `images.tar`: a crop of each face, or the images with their faces blurred."""


async def _export(
    records: Records, asked: Annotated[Wanted, Query()], backend: Served, owner: IsOwner
) -> AsyncIterator[Export]:
    """With a store and a worker of its own until the last byte is sent, so that it holds up no search."""
    request = ExportRequest(
        records,
        asked.filters(),
        asked.text,
        faces=asked.faces,
        by_owner=owner,
        opt_outs=backend.settings.data_set_opt_outs,
    )
    if asked.text.strip():
        await backend.until_ready()
    with backend.downloads:
        store, pool = (
            await open_store(backend.settings, write=False),
            WorkerPool(1, backend.settings.work_timeout, backend.settings.work_memory),
        )
        try:
            model = backend.settings.embedding_model if backend.settings.has_models else ""
            yield Export(store, request, backend.indexes, pool, model)
        finally:
            await pool.close()
            await store.close()


@router.get(
    "/{records}.{extension}", response_class=StreamingResponse, responses={200: {"content": {"*/*": {}}}}
)
async def download_export(
    extension: Literal["jsonl", "csv", "parquet", "tar"], export: Annotated[Export, Depends(_export)]
) -> StreamingResponse:
    """All records that pass the filters, as one file. `images.tar` is a WebDataset shard."""
    download = await start_download(export, format_named("webdataset" if extension == "tar" else extension))
    # Up to here a failure can still be told.
    first = await anext(download.chunks, b"")

    async def chunks() -> AsyncIterator[bytes]:
        yield first
        async for chunk in download.chunks:
            yield chunk
        if export.opted_out:
            log.info("owners' opt-outs kept images out of a data set", images=export.opted_out)

    headers = {"Content-Disposition": f'attachment; filename="{export.request.records}.{extension}"'}
    return StreamingResponse(chunks(), 200, headers, download.media_type)
