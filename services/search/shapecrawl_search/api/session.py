"""/api/v1/session: a cookie in place of the token, since a page's images cannot send a header."""

from fastapi import Request, Response
from pydantic import BaseModel, Field

from shapecrawl_search.api.access import COOKIE, Access, Tokens, session_of
from shapecrawl_search.api.backend import Served
from shapecrawl_search.api.errors import invalid
from shapecrawl_search.api.guard import PREFIX
from shapecrawl_search.api.routing import Asked, router_for

router = router_for("session")


class SignIn(Asked):
    token: str = Field(max_length=1000)


class Session(BaseModel):
    access: Access
    protected: bool = Field(description="Whether this server asks for a token.")


@router.get("")
async def get_session(request: Request, backend: Served) -> Session:
    access = Tokens(backend.settings).access_of(request.headers, request.cookies)
    return Session(access=access, protected=bool(backend.settings.token))


@router.post("")
async def sign_in(asked: SignIn, request: Request, response: Response, backend: Served) -> Session:
    session = session_of(asked.token.strip())
    if (access := Tokens(backend.settings).granted(session)) == "none":
        raise invalid({"token": "This is not a token of this server."}, 401)
    # Behind a proxy only the browser knows that the connection is secure.
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, session, path=PREFIX, httponly=True, samesite="strict", secure=secure)
    return Session(access=access, protected=bool(backend.settings.token))


@router.delete("", status_code=204)
async def sign_out(response: Response) -> None:
    response.delete_cookie(COOKIE, path=PREFIX, httponly=True, samesite="strict")
