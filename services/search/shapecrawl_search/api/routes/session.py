"""/api/v1/session: a cookie in place of the token, since a page's images cannot send a header."""

import contextlib
from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Request, Response
from pydantic import BaseModel, Field

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_search.api.auth import COOKIE, Access, Caller, Tokens
from shapecrawl_search.api.context import Served
from shapecrawl_search.api.errors import Refusal, invalid
from shapecrawl_search.api.middleware import PREFIX
from shapecrawl_search.api.routing import Asked, router_for
from shapecrawl_store.interface import StoreRefused

router = router_for("session")


class SignIn(Asked):
    token: str = Field(max_length=1000)


class Session(BaseModel):
    access: Access
    protected: bool = Field(description="Whether this server asks for a token.")
    models: bool = Field(description="Whether it can search by meaning.")
    name: str | None = Field(description="The token's, as the audit log gives it.")
    crawls: list[str] | None = Field(description="Those that the token is for, or null for all.")


def _session(caller: Caller, settings: Settings) -> Session:
    return Session(
        access=caller.access,
        protected=bool(settings.token),
        models=settings.has_models,
        name=caller.name if settings.token and caller.name else None,
        crawls=None if caller.crawls is None else list(caller.crawls.patterns),
    )


async def _tokens(request: Request) -> Tokens:
    tokens: Tokens = request.app.state.tokens
    return tokens


Known = Annotated[Tokens, Depends(_tokens)]


@router.get("")
async def get_session(request: Request, backend: Served, tokens: Known) -> Session:
    with _failures():
        return _session(await tokens.caller_of(request.headers, request.cookies), backend.settings)


@router.post("")
async def sign_in(
    asked: SignIn, request: Request, response: Response, backend: Served, tokens: Known
) -> Session:
    with _failures():
        caller, sessions = await tokens.granted(asked.token.strip())
    if caller.access == "none":
        raise invalid({"token": "This is not a token of this server."}, 401)
    if sessions:
        with _failures():
            await tokens.end_session(request.cookies)
            cookie = sessions.start()
        # Behind a proxy only the browser knows that the connection is secure.
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, cookie, path=PREFIX, httponly=True, samesite="strict", secure=secure)
    return _session(caller, backend.settings)


@router.delete("", status_code=204)
async def sign_out(request: Request, response: Response, tokens: Known) -> None:
    """The session ends on the server, so a copy of its cookie opens nothing."""
    with _failures():
        await tokens.end_session(request.cookies)
    response.delete_cookie(COOKIE, path=PREFIX, httponly=True, samesite="strict")


@contextlib.contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (Unavailable, StoreRefused):  # Anyone may ask here, and the cause names other servers.
        raise Refusal(503, "The server cannot reach its data. Try again shortly.") from None
    except OSError as error:
        raise Refusal(503, f"The server cannot write to its data folder: {error.strerror}.") from error
