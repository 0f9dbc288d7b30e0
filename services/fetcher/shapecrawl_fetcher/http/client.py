"""The HTTP client: httpx's aiohttp transport, with guarded sockets and no will of its own.

It follows no redirect, keeps no cookie, inflates nothing and never repeats a request.
"""

import asyncio
import re
import socket
import time
from collections import OrderedDict
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

import aiohttp
import httpx
from aiohttp.abc import AbstractResolver
from aiohttp.http import HttpProcessingError
from httpx_aiohttp import AiohttpTransport
from yarl import URL

from shapecrawl_fetcher.base.outcomes import FetchOutcome, StaleConnection
from shapecrawl_fetcher.http.decompression import ACCEPT_ENCODING
from shapecrawl_fetcher.http.heads import HEAD_LINES, Connector
from shapecrawl_fetcher.http.trust import Trust, untrusted
from shapecrawl_fetcher.politeness.addresses import Lane
from shapecrawl_fetcher.politeness.robots import AGENT
from shapecrawl_runtime.resolver import CachingResolver, Resolver, connect_without_threads
from shapecrawl_runtime.settings import Settings
from shapecrawl_web.address_filter import refusal
from shapecrawl_web.urls import origin_of

# Below Apache's five seconds, so that we are usually the first to close.
_KEEP_ALIVE_SECONDS = 4.0
# A look-up may outlast several requests that each ran out of time.
_LOOK_UPS_PER_CONNECTION = 4
_HEADER_BYTES = 32 * 1024
_RECENT_ORIGINS = 1024
_EVERYWHERE = ip_network("0.0.0.0/0")


@dataclass(slots=True)
class _Dialling:
    """One request, and what the socket factory saw of it: aiohttp merges its addresses' errors."""

    target: str
    """The path and the query, as they were written."""
    headers: dict[str, str]
    opened: bool = False
    refusal: str | None = None


_dialling: ContextVar[_Dialling] = ContextVar("dialling")


class _Disconnected(Exception):
    pass


def user_agent(contact: str) -> str:
    product = f"{AGENT}/{version('shapecrawl')}"
    return f"{product} (+{contact})" if contact else product


class Client:
    """Must be made inside the event loop."""

    def __init__(self, settings: Settings, resolver: AbstractResolver | None = None) -> None:
        self._allowed = settings.allow_nets
        self._most_kept = 2 * settings.connections
        self._kept: OrderedDict[str, float] = OrderedDict()
        self._headers = {
            "User-Agent": user_agent(settings.contact),
            "Accept": "*/*",
            "Accept-Encoding": ACCEPT_ENCODING,
        }
        self._resolver = CachingResolver(
            resolver or Resolver(_LOOK_UPS_PER_CONNECTION * settings.connections, settings.fetch_timeout)
        )
        connect_without_threads()
        # httpx takes the credentials out of the URL, so no error of aiohttp's can quote them.
        self._proxy = httpx.Proxy(settings.proxy.get_secret_value()) if settings.proxy else None
        self.trust = Trust(settings.ca_file)
        tls = self.trust.context
        connector = Connector(
            limit=0,
            ssl=tls,
            resolver=self._resolver,
            use_dns_cache=False,
            keepalive_timeout=_KEEP_ALIVE_SECONDS,
            socket_factory=self._guarded_socket,
        )
        session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(_send_once,),
            max_line_size=_HEADER_BYTES,
            max_field_size=_HEADER_BYTES,
            max_headers=HEAD_LINES,
        )
        self._transport = AiohttpTransport(verify=tls, client=session, proxy=self._proxy)

    async def get(self, url: str, headers: dict[str, str], lane: Lane | None = None) -> httpx.Response:
        """Returns at the end of the headers. The caller closes the response."""
        origin = origin_of(url)
        if not self._proxy or _EVERYWHERE not in self._allowed:
            addresses = await self._addresses(origin)
            if self._proxy:
                self._guard_all(addresses)
            if lane and addresses:
                # The lowest, since DNS shuffles them.
                await lane.take(min(addresses))
        headers = self._headers | headers
        if not self._may_keep(origin, time.monotonic()):
            headers["Connection"] = "close"
        dialling = _Dialling(url.removeprefix(origin), headers)
        _dialling.set(dialling)
        try:
            response = await self._transport.handle_async_request(_request_to(origin))
        except _Disconnected:
            kind = FetchOutcome if dialling.opened else StaleConnection
            raise kind("failed", "disconnected", "the server hung up without an answer", retry=True) from None
        except (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, UnicodeError) as error:
            if dialling.refusal and not dialling.opened:
                raise FetchOutcome("refused", "address", dialling.refusal) from None
            failure = _failure(error)
            if self._proxy and failure.reason == "dns":
                # The name is the proxy's, which says nothing of the URL.
                failure = FetchOutcome("failed", "connect", f"the proxy {failure.detail}", retry=True)
            raise failure from None
        if self._proxy and response.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
            await response.aclose()
            raise _proxy_refusal(response.status_code)
        return response

    async def close(self) -> None:
        await self._transport.aclose()

    async def _addresses(self, origin: str) -> list[str]:
        host, port, is_address = _host_and_port(origin)
        if is_address:
            return [host]
        try:
            return [found["host"] for found in await self._resolver.resolve(host, port)]
        except TimeoutError:
            raise
        except OSError as error:
            raise _not_found(host, error) from None
        except UnicodeError as error:
            raise _failure(error) from None

    def _guard_all(self, addresses: list[str]) -> None:
        """The proxy picks the address, so all that we can see must pass."""
        for address in addresses:
            cause = refusal(address, self._allowed)
            if cause:
                raise FetchOutcome("refused", "address", cause)

    def _guarded_socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, target = address
        dialling = _dialling.get()
        # With a proxy, every socket leads to it, and it is the operator's own.
        cause = None if self._proxy else refusal(str(target[0]), self._allowed)
        if cause:
            dialling.refusal = dialling.refusal or cause
            raise PermissionError(cause)
        dialling.opened = True
        return socket.socket(family, kind, protocol)

    def _may_keep(self, origin: str, now: float) -> bool:
        """aiohttp puts no bound on idle connections, and a broad crawl would run out of descriptors."""
        # It sweeps them once in each keep-alive period.
        while self._kept and next(iter(self._kept.values())) < now - 2 * _KEEP_ALIVE_SECONDS:
            self._kept.popitem(last=False)
        self._kept.pop(origin, None)
        if len(self._kept) >= self._most_kept:
            return False
        self._kept[origin] = now
        return True


@lru_cache(maxsize=_RECENT_ORIGINS)
def _request_to(origin: str) -> httpx.Request:
    """`_send_once` fills in the rest."""
    # Left to itself, httpx decodes the host's name, and rejects some that browsers accept.
    return httpx.Request("GET", origin, headers={"Host": origin.partition("://")[2]})


@lru_cache(maxsize=_RECENT_ORIGINS)
def _host_and_port(origin: str) -> tuple[str, int, bool]:
    """And whether the host is an address."""
    parts = urlsplit(origin)
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    try:
        return str(ip_address(host)), port, True
    except ValueError:
        return host, port, False


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    # httpx and yarl would each tidy the path and the query, and a signature may cover every byte.
    url, dialling = request.url, _dialling.get()
    request.url = URL.build(
        scheme=url.scheme, authority=url.raw_authority, path=dialling.target, encoded=True
    )
    # httpx lowers the names, and some servers know them only as browsers spell them.
    headers = {name.title(): value for name, value in request.headers.items()}
    request.headers.clear()
    request.headers.extend(headers | dialling.headers)
    try:
        response = await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError, ConnectionError) as error:
        # On seeing these, aiohttp would send the request again at once, in breach of the delay.
        raise _Disconnected from error
    # The transport fails on a reason phrase that is not UTF-8.
    response.reason = None
    _report_bad_chunks(response)
    return response


def _report_bad_chunks(response: aiohttp.ClientResponse) -> None:
    """On a malformed chunk aiohttp closes the connection, but leaves the body's reader waiting."""
    protocol = response.connection.protocol if response.connection else None
    if protocol is None:
        return

    def report(_: object = None) -> None:
        error = protocol.exception()
        if isinstance(error, HttpProcessingError) and not response.content.is_eof():
            response.content.set_exception(error)

    closed = protocol.closed
    if closed is None:
        report()
        return
    # A connection serves many responses, and must not collect their callbacks.
    closed.remove_done_callback(_hush)
    closed.add_done_callback(_hush)
    closed.add_done_callback(report)

    def forget() -> None:
        closed.remove_done_callback(report)

    response.content.on_eof(forget)


def _hush(closed: asyncio.Future[None]) -> None:
    """asyncio logs a future's exception unless someone has looked at it."""
    if not closed.cancelled():
        closed.exception()


def _not_found(host: str, error: OSError) -> FetchOutcome:
    lasting = error.errno == socket.EAI_NONAME
    return FetchOutcome("failed", "dns", f"{host} was not found: {error.strerror}", retry=not lasting)


def _proxy_refusal(status: int) -> FetchOutcome:
    return FetchOutcome(
        "failed", "connect", f"the proxy (SHAPECRAWL_PROXY) answered HTTP {status}", retry=True
    )


def _failure(error: Exception) -> FetchOutcome:
    cause = error.__cause__ if isinstance(error, httpx.HTTPError) else error
    if isinstance(cause, aiohttp.ClientConnectorDNSError):
        return _not_found(cause.host, cause.os_error)
    if isinstance(cause, aiohttp.ClientHttpProxyError):
        return _proxy_refusal(cause.status)
    if isinstance(cause, aiohttp.ClientConnectorCertificateError):
        return untrusted(cause.host, cause.certificate_error)
    if isinstance(cause, aiohttp.ClientSSLError):
        return FetchOutcome("failed", "tls", f"no TLS with {cause.host}: {cause.strerror}", retry=True)
    if isinstance(cause, aiohttp.ClientConnectorError):
        detail = f"no connection to {cause.host}:{cause.port}: {cause.strerror or cause.os_error}"
        return FetchOutcome("failed", "connect", detail, retry=True)
    if isinstance(cause, aiohttp.ClientConnectionError):
        return FetchOutcome("failed", "connect", str(cause), retry=True)
    if isinstance(cause, aiohttp.ClientResponseError):
        # What follows quotes the line, which may hold a cookie.
        fault = re.split(r"""[:\n]|b['"]""", cause.message)[0][:100]
        return FetchOutcome("failed", "bad_response", f"the answer is not valid HTTP: {fault!r}")
    if isinstance(cause, httpx.InvalidURL | aiohttp.InvalidURL | UnicodeError):
        return FetchOutcome("failed", "bad_url", f"the URL cannot be requested: {cause}")
    return FetchOutcome("failed", "bad_response", type(cause).__name__)
