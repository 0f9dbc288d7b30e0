"""What the routes have in common: strict JSON, and the parameters that several take."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

import pydantic_core
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict

from shapecrawl_search.api.errors import Problem, Refusal
from shapecrawl_search.api.middleware import PREFIX
from shapecrawl_search.model.catalogue import Cursor

Limit = Annotated[int, Query(ge=1, le=200)]
After = Annotated[
    str | None,
    Query(pattern=r"^[0-9]{1,12}(\.[0-9]{1,20})?_[0-9a-f]{1,64}$", description="The last page's `next`."),
]
CrawlFilter = Annotated[str | None, Query(max_length=64, description="Only what this crawl found.")]
MAY_WAIT: dict[int | str, dict[str, Any]] = {
    202: {"model": Problem, "description": "The request is kept, and waits for the indexer."}
}


class Asked(BaseModel):
    """A mistyped field is refused, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class _StrictRequest(Request):
    async def json(self) -> Any:
        # Unlike Python's parser, this one bounds nesting, and refuses NaN and half a surrogate pair.
        try:
            body = (await self.body()).removeprefix(b"\xef\xbb\xbf")
            return pydantic_core.from_json(body, allow_inf_nan=False)
        except ValueError as error:
            raise Refusal(400, f"The body is not valid JSON: {error}.") from None


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            # No form can send this type, and another site's script would have to ask first.
            kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
            if self.body_field and kind != "application/json":
                raise Refusal(415, "Send JSON, with `Content-Type: application/json`.")
            return await handle(_StrictRequest(request.scope, request.receive))

        return strictly


def router_for(name: str) -> APIRouter:
    failures: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": Problem, "description": "The request is refused."},
        503: {"model": Problem, "description": "Try again shortly."},
    }
    return APIRouter(prefix=f"{PREFIX}/{name}", tags=[name], route_class=_StrictRoute, responses=failures)


def still_waiting() -> Response:
    detail = "The request still waits for the indexer. It is kept, so there is no need to repeat it."
    return JSONResponse(Problem(detail=detail).model_dump(), 202)


def cursor_in(text: str | None) -> Cursor | None:
    at, _, row = (text or "").partition("_")
    return Cursor(float(at), row) if text else None


def cursor_text(cursor: Cursor | None) -> str | None:
    return f"{cursor.at}_{cursor.id}" if cursor else None
