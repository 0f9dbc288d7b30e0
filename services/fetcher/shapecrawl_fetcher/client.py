"""The HTTP client: httpx's aiohttp transport, with guarded sockets and no will of its own.

It follows no redirect, keeps no cookie, inflates nothing and never repeats a request.
"""

import socket
import ssl
import time
from collections import OrderedDict
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.metadata import version

import aiohttp
import httpx
from aiohttp.abc import AbstractResolver
from httpx_aiohttp import AiohttpTransport

from shapecrawl_fetcher.addresses import refusal
from shapecrawl_fetcher.inflating import ACCEPT_ENCODING
from shapecrawl_fetcher.robots import AGENT
from shapecrawl_fetcher.setbacks import Setback, StaleConnection
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.urls import origin_of

# Below Apache's five seconds, so that we are usually the first to close.
_KEEP_ALIVE_SECONDS = 4.0
_HEADER_BYTES = 32 * 1024


@dataclass(slots=True)
class _Dialling:
    """What the socket factory saw of one request. aiohttp merges the errors of a host's addresses."""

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
        tls = httpx.create_ssl_context()
        connector = aiohttp.TCPConnector(
            limit=0,
            ssl=tls,
            resolver=resolver,
            ttl_dns_cache=300,
            keepalive_timeout=_KEEP_ALIVE_SECONDS,
            socket_factory=self._guarded_socket,
        )
        session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(_send_once,),
            max_line_size=_HEADER_BYTES,
            max_field_size=_HEADER_BYTES,
        )
        self._transport = AiohttpTransport(verify=tls, client=session)

    async def get(self, url: str, headers: dict[str, str]) -> httpx.Response:
        """Returns at the end of the headers. The caller closes the response."""
        origin = origin_of(url)
        # Left to itself, httpx decodes the host's name, and rejects some that browsers accept.
        headers = {"Host": origin.partition("://")[2], **self._headers, **headers}
        if not self._may_keep(origin, time.monotonic()):
            headers["Connection"] = "close"
        dialling = _Dialling()
        _dialling.set(dialling)
        try:
            return await self._transport.handle_async_request(httpx.Request("GET", url, headers=headers))
        except _Disconnected:
            kind = Setback if dialling.opened else StaleConnection
            raise kind("failed", "disconnected", "the server hung up without an answer", retry=True) from None
        except (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, UnicodeError) as error:
            if dialling.refusal and not dialling.opened:
                raise Setback("refused", "address", dialling.refusal) from None
            raise _failure(error) from None

    async def close(self) -> None:
        await self._transport.aclose()

    def _guarded_socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, target = address
        dialling = _dialling.get()
        if cause := refusal(str(target[0]), self._allowed):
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


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        response = await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError, ConnectionError) as error:
        # On seeing these, aiohttp would send the request again at once, in breach of the delay.
        raise _Disconnected from error
    # The transport fails on a reason phrase that is not UTF-8.
    response.reason = None
    return response


def _failure(error: Exception) -> Setback:
    cause = error.__cause__ if isinstance(error, httpx.HTTPError) else error
    if isinstance(cause, aiohttp.ClientConnectorDNSError):
        lasting = cause.os_error.errno == socket.EAI_NONAME
        return Setback("failed", "dns", f"{cause.host} was not found: {cause.strerror}", retry=not lasting)
    if isinstance(cause, aiohttp.ClientConnectorCertificateError):
        fault = cause.certificate_error
        text = fault.verify_message if isinstance(fault, ssl.SSLCertVerificationError) else fault
        return Setback("failed", "tls", f"the certificate of {cause.host} is not trusted: {text}")
    if isinstance(cause, aiohttp.ClientSSLError):
        return Setback("failed", "tls", f"no TLS with {cause.host}: {cause.strerror}", retry=True)
    if isinstance(cause, aiohttp.ClientConnectorError):
        detail = f"no connection to {cause.host}:{cause.port}: {cause.strerror or cause.os_error}"
        return Setback("failed", "connect", detail, retry=True)
    if isinstance(cause, aiohttp.ClientConnectionError):
        return Setback("failed", "connect", str(cause), retry=True)
    if isinstance(cause, aiohttp.ClientResponseError):
        return Setback("failed", "bad_response", f"the answer is not valid HTTP: {cause.message[:100]!r}")
    if isinstance(cause, httpx.InvalidURL | aiohttp.InvalidURL | UnicodeError):
        return Setback("failed", "bad_url", f"the URL cannot be requested: {cause}")
    return Setback("failed", "bad_response", repr(cause))
