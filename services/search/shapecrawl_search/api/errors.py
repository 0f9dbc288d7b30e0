"""Every failure as one kind of document: a sentence, and one for each field at fault."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.access.store import Forbidden
from shapecrawl_search.model.question import FieldError, UnknownImage
from shapecrawl_store.interface import StoreRefused

_MOST_FIELDS = 20
_PLACES = ("body", "query", "path", "settings")
_PLAINER = {
    "extra_forbidden": "There is no such field",
    "float_parsing": "Give a number",
    "int_from_float": "Give a whole number",
    "int_parsing": "Give a whole number",
}


class Problem(BaseModel):
    detail: str
    fields: dict[str, str] = {}


class Refusal(HTTPException):
    def __init__(self, status: int, detail: str, fields: Mapping[str, str] | None = None) -> None:
        super().__init__(status, detail, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
        self.fields = dict(fields or {})


def invalid(fields: Mapping[str, str], status: int = 422) -> Refusal:
    return Refusal(status, " ".join(f"{name}: {fault}" for name, fault in fields.items()), fields)


@contextlib.contextmanager
def blaming(field: str) -> Iterator[None]:
    try:
        yield
    except ShapecrawlError as error:
        raise Refusal(422, str(error), {field: str(error)}) from None


def faults_by_field(errors: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Pydantic's errors without their input, which may be huge or secret."""
    fields: dict[str, str] = {}
    for error in errors:
        name = next((part for part in error["loc"] if part not in _PLACES), None) or error["loc"][0]
        message = _PLAINER.get(error["type"]) or error["msg"].replace("Input should", "It must")
        if len(fields) < _MOST_FIELDS:
            fields.setdefault(str(name)[:100], f"{message.removeprefix('Value error, ').rstrip('.')}.")
    return fields


def response_to(error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        error = invalid(faults_by_field(error.errors()))
    if isinstance(error, FieldError):
        error = Refusal(
            404 if isinstance(error, UnknownImage) else 422, str(error), {error.field: str(error)}
        )
    if isinstance(error, Forbidden):
        error = Refusal(403, str(error))
    if isinstance(error, HTTPException):
        problem = Problem(detail=error.detail, fields=error.fields if isinstance(error, Refusal) else {})
        return JSONResponse(problem.model_dump(), error.status_code, error.headers)
    if isinstance(error, Unavailable | StoreRefused):
        return JSONResponse(Problem(detail=str(error)).model_dump(), 503, {"Retry-After": "2"})
    return JSONResponse(Problem(detail=str(error)).model_dump(), 422)


async def _handle(_request: Request, error: Exception) -> JSONResponse:
    return response_to(error)


HANDLERS: dict[Any, Any] = dict.fromkeys(
    (HTTPException, RequestValidationError, ShapecrawlError, ClientDisconnect), _handle
)
