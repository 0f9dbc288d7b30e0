"""What every request passes before a byte of its body is read, and the headers of every answer."""

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_schemas.topics import MAX_BODY_BYTES
from shapecrawl_search.api.auth import NOBODY, Tokens, is_cross_site
from shapecrawl_search.api.errors import Problem, Refusal, response_to
from shapecrawl_store.interface import StoreRefused

PREFIX = "/api/v1"
MOST_JSON_BYTES = 2**20

_UPLOADS = (f"{PREFIX}/search/examples", f"{PREFIX}/search/image")
_READS_BY_POST = (f"{PREFIX}/search", f"{PREFIX}/exports", f"{PREFIX}/indexes/questions", *_UPLOADS)
_OPEN = (f"{PREFIX}/session", f"{PREFIX}/openapi.json")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        most = MAX_BODY_BYTES if scope["path"] in (*_UPLOADS, f"{PREFIX}/images") else MOST_JSON_BYTES
        received = 0

        async def receive_capped() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, most)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = HTTPConnection(scope)
        try:
            await self._check(request, scope["method"], scope["path"])
            _check_size(int(request.headers.get("content-length", 0)), most)
        except Refusal as refusal:
            await response_to(refusal)(scope, receive, send_with_headers)
        except (Unavailable, StoreRefused) as outage:
            await response_to(outage)(scope, receive, _discreet(send_with_headers))
        else:
            tells_causes = request.state.caller.runs_server or scope["path"] in _OPEN
            await self._app(
                scope, receive_capped, send_with_headers if tells_causes else _discreet(send_with_headers)
            )

    async def _check(self, request: HTTPConnection, method: str, path: str) -> None:
        request.state.caller = NOBODY
        looks = method in ("GET", "HEAD")
        if not self._tokens.admits_host(request.headers.get("host", "")):
            raise Refusal(403, "Without SHAPECRAWL_TOKEN this answers only as localhost or 127.0.0.1.")
        if not looks and is_cross_site(request.headers):
            raise Refusal(403, "Pages of other sites may not send requests here.")
        if path in _OPEN or not path.startswith("/api/"):
            return
        request.state.caller = await self._tokens.caller_of(request.headers, request.cookies)
        access = request.state.caller.access
        if access == "none":
            raise Refusal(401, "This needs a valid token, sent as `Authorization: Bearer TOKEN`.")
        if access == "read" and not looks and path not in _READS_BY_POST:
            raise Refusal(403, "This token may only read.")


def _discreet(send: Send) -> Send:
    """Why the server cannot answer is its owner's business: the causes name folders and other servers."""
    body = Problem(detail="The server is busy or cannot reach its data. Try again shortly.").model_dump_json()
    is_unavailable = False

    async def send_without_cause(message: Message) -> None:
        nonlocal is_unavailable
        if message["type"] == "http.response.start" and message["status"] == 503:
            is_unavailable = True
            MutableHeaders(scope=message)["Content-Length"] = str(len(body))
        elif is_unavailable:
            message["body"] = b"" if message.get("more_body") else body.encode()
        await send(message)

    return send_without_cause


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise Refusal(413, f"The request is too large: its body may have {most:,} bytes.")
