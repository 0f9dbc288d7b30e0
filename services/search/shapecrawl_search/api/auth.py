"""Who may do what."""

import hmac
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from shapecrawl_control.access.tokens import find_token, token_named
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.access import CrawlSet
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.api.session_files import Sessions
from shapecrawl_store.interface import Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables.access import TokenRow
from shapecrawl_web.urls import host_of

Access = Literal["none", "read", "write"]

COOKIE = "shapecrawl_session"


@dataclass(frozen=True)
class Caller:
    access: Access
    name: str = ""
    crawls: CrawlSet | None = None
    """None for all, with what belongs to no crawl."""

    @property
    def runs_server(self) -> bool:
        """Only then is it told causes that name the server's folders and other servers."""
        return self.access == "write" and self.crawls is None


NOBODY = Caller("none", crawls=CrawlSet(()))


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
    """The two of the settings, and the named ones. Those are read at each request, so revoking is instant."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._folder = settings.data / "sessions"
        self._fixed: list[tuple[str, Caller]] = []
        if settings.token:
            self._fixed.append((settings.token.get_secret_value(), Caller("write", "SHAPECRAWL_TOKEN")))
        if settings.read_token:
            reader = Caller("read", "SHAPECRAWL_READ_TOKEN")
            self._fixed.append((settings.read_token.get_secret_value(), reader))

    def admits_host(self, header: str) -> bool:
        """Without a token, another site could point its own name at loopback and pass for our origin."""
        return bool(self._fixed) or is_loopback(host_of(f"http://{header}/"))

    async def caller_of(self, headers: Mapping[str, str], cookies: Mapping[str, str]) -> Caller:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" or not self._fixed:
            return (await self.granted(token.strip()))[0]
        cookie = cookies.get(COOKIE, "")
        holders = (caller for caller, sessions in await self._holders(cookie) if sessions.holds(cookie))
        return next(holders, NOBODY)

    async def granted(self, token: str) -> tuple[Caller, Sessions | None]:
        if not self._fixed:
            return Caller("write", "(no token)"), None
        for known, caller in self._fixed:
            if hmac.compare_digest(known.encode(), token.encode()):
                return caller, Sessions(self._folder / caller.access, known)
        row = await find_token(self._store, token)
        return self._named(row) if row else (NOBODY, None)

    async def end_session(self, cookies: Mapping[str, str]) -> None:
        for _, sessions in await self._holders(cookies.get(COOKIE, "")):
            sessions.end(cookies[COOKIE])

    async def _holders(self, cookie: str) -> list[tuple[Caller, Sessions]]:
        """The tokens whose session this cookie could be."""
        name, is_named, _ = cookie.partition(":")
        if is_named:
            row = await token_named(self._store, name)
            return [self._named(row)] if row else []
        fixed = self._fixed if cookie else []
        return [(caller, Sessions(self._folder / caller.access, token)) for token, caller in fixed]

    def _named(self, row: TokenRow) -> tuple[Caller, Sessions]:
        assert row.grant
        crawls = None if row.grant.crawls is None else CrawlSet.of(row.grant.crawls)
        sessions = Sessions(self._folder / "named" / row_id(row.id), row.digest, f"{row.id}:")
        return Caller(row.grant.role, row.id, crawls), sessions
