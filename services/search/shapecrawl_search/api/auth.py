"""Who may do what."""

import hmac
import ipaddress
from collections.abc import Mapping
from typing import Literal

from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.api.session_files import Sessions
from shapecrawl_web.urls import host_of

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
    site = headers.get("sec-fetch-site")
    if site:
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != headers.get("host", "").lower()


class Tokens:
    def __init__(self, settings: Settings) -> None:
        self._tokens: dict[Access, str] = {}
        if settings.token:
            self._tokens["write"] = settings.token.get_secret_value()
        if settings.read_token:
            self._tokens["read"] = settings.read_token.get_secret_value()
        self.sessions = {
            access: Sessions(settings.data / "sessions" / access, token)
            for access, token in self._tokens.items()
        }

    def admits_host(self, header: str) -> bool:
        """Without a token, another site could point its own name at loopback and pass for our origin."""
        return bool(self._tokens) or is_loopback(host_of(f"http://{header}/"))

    def access_of(self, headers: Mapping[str, str], cookies: Mapping[str, str]) -> Access:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" or not self._tokens:
            return self.granted(token.strip())
        for access, sessions in self.sessions.items():
            if COOKIE in cookies and sessions.holds(cookies[COOKIE]):
                return access
        return "none"

    def granted(self, token: str) -> Access:
        if not self._tokens:
            return "write"
        for access, known in self._tokens.items():
            if hmac.compare_digest(known.encode(), token.encode()):
                return access
        return "none"
