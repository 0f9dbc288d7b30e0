"""/api/v1/indexes: for the command and for other replicas, of the same release. It is not public."""

import contextlib
from collections.abc import AsyncIterator
from typing import Annotated

import fastapi
from fastapi.responses import JSONResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from shapecrawl_search.api.context import IsOwner, Served
from shapecrawl_search.api.errors import Refusal
from shapecrawl_search.api.routing import router_for
from shapecrawl_search.index.indexes import FORMAT
from shapecrawl_search.index.vector_spaces import versions
from shapecrawl_search.remote.questions import IndexQuestion, Standing
from shapecrawl_search.retrieval.searcher import Searcher

router = router_for("indexes")


@router.get("/standing", include_in_schema=False)
async def get_standing(backend: Served) -> Standing:
    """Waits a little for the service's next catch-up."""
    await backend.until_ready()
    current = await backend.next_catch_up()
    database = backend.settings.database if backend.settings.clustered else ""
    return Standing(format=FORMAT, spaces=versions(), database=database, current=current)


@router.post("/questions", include_in_schema=False)
async def ask_indexes(
    question: Annotated[IndexQuestion, fastapi.Body(discriminator="method")], backend: Served
) -> Response:
    async def answer(searcher: Searcher) -> Response:
        try:
            return JSONResponse(question.answer(searcher.indexes))
        except (ValueError, OverflowError) as error:
            raise Refusal(422, f"The indexes cannot answer this: {error}.") from None

    return await backend.searching(answer)


@router.get("/snapshot", include_in_schema=False)
async def get_snapshot(backend: Served, owner: IsOwner) -> Response:
    if not owner:
        raise Refusal(403, "A snapshot holds the words of all images, so it needs a token that may write.")
    await backend.until_ready()
    held = contextlib.AsyncExitStack()
    async with held:
        held.enter_context(backend.downloads)
        chunks = await held.enter_async_context(backend.indexes.snapshot())
        return _Download(chunks, held.pop_all())


class _Download(StreamingResponse):
    def __init__(self, chunks: AsyncIterator[bytes], held: contextlib.AsyncExitStack) -> None:
        super().__init__(chunks, media_type="application/octet-stream", headers={"Cache-Control": "no-store"})
        self._held = held

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._held:
            await super().__call__(scope, receive, send)
