"""Who may do what. No I/O."""

import hmac
import ipaddress
from collections.abc import Mapping
from typing import Literal

from shapecrawl_runtime.errors import ShapecrawlError
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.urls import host_of

Access = Literal["none", "read", "write"]

COOKIE = "shapecrawl_session"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_exposure(settings: Settings) -> None:
    if not settings.token and not is_loopback(settings.serve_host):
        raise ShapecrawlError(
            f"Others could reach {settings.serve_host}, so listening there needs a token. Set "
            "SHAPECRAWL_TOKEN to a long random word, such as `openssl rand -hex 16` prints, "
            "and SHAPECRAWL_READ_TOKEN to another for those who may only look."
        )


def is_cross_site(headers: Mapping[str, str]) -> bool:
    """Browsers send one of these headers with each request that changes something, and pages cannot."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != headers.get("host", "").lower()


def session_of(token: str) -> str:
    """What a browser keeps in place of the token."""
    return hmac.new(token.encode(), b"shapecrawl session", "sha256").hexdigest()


class Tokens:
    def __init__(self, settings: Settings) -> None:
        given: dict[Access, str] = {}
        if settings.token:
            given["write"] = settings.token.get_secret_value()
        if settings.read_token:
            given["read"] = settings.read_token.get_secret_value()
        self._sessions = {access: session_of(token) for access, token in given.items()}

    def admits_host(self, header: str) -> bool:
        """Without a token, another site could point its own name at loopback and pass for our origin."""
        return bool(self._sessions) or is_loopback(host_of(f"http://{header}/"))

    def access_of(self, headers: Mapping[str, str], cookies: Mapping[str, str]) -> Access:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return self.granted(session_of(token.strip()) if scheme.lower() == "bearer" else cookies.get(COOKIE))

    def granted(self, session: str | None) -> Access:
        if not self._sessions:
            return "write"
        for access, known in self._sessions.items():
            if hmac.compare_digest(known.encode(), (session or "").encode()):
                return access
        return "none"
