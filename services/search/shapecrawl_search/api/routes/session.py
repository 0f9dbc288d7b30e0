"""/api/v1/session: a cookie in place of the token, since a page's images cannot send a header."""

import contextlib
from collections.abc import Iterator

from fastapi import Request, Response
from pydantic import BaseModel, Field

from shapecrawl_search.api.auth import COOKIE, Access, Tokens
from shapecrawl_search.api.context import Served
from shapecrawl_search.api.errors import Refusal, invalid
from shapecrawl_search.api.middleware import PREFIX
from shapecrawl_search.api.routing import Asked, router_for

router = router_for("session")


class SignIn(Asked):
    token: str = Field(max_length=1000)


class Session(BaseModel):
    access: Access
    protected: bool = Field(description="Whether this server asks for a token.")
    models: bool = Field(description="Whether it can search by meaning.")


@router.get("")
async def get_session(request: Request, backend: Served) -> Session:
    access = Tokens(backend.settings).access_of(request.headers, request.cookies)
    return Session(access=access, protected=bool(backend.settings.token), models=backend.settings.has_models)


@router.post("")
async def sign_in(asked: SignIn, request: Request, response: Response, backend: Served) -> Session:
    tokens = Tokens(backend.settings)
    access = tokens.granted(asked.token.strip())
    if access == "none":
        raise invalid({"token": "This is not a token of this server."}, 401)
    if not tokens.sessions:
        return Session(access=access, protected=False, models=backend.settings.has_models)
    with _recording():
        _end_session(tokens, request)
        session = tokens.sessions[access].start()
    # Behind a proxy only the browser knows that the connection is secure.
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, session, path=PREFIX, httponly=True, samesite="strict", secure=secure)
    return Session(access=access, protected=bool(backend.settings.token), models=backend.settings.has_models)


@router.delete("", status_code=204)
async def sign_out(request: Request, response: Response, backend: Served) -> None:
    """The session ends on the server, so a copy of its cookie opens nothing."""
    with _recording():
        _end_session(Tokens(backend.settings), request)
    response.delete_cookie(COOKIE, path=PREFIX, httponly=True, samesite="strict")


def _end_session(tokens: Tokens, request: Request) -> None:
    if COOKIE in request.cookies:
        for sessions in tokens.sessions.values():
            sessions.end(request.cookies[COOKIE])


@contextlib.contextmanager
def _recording() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(503, f"The server cannot write to its data folder: {error.strerror}.") from error
