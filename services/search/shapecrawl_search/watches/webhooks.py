"""Calling a webhook once, signed as the Standard Webhooks specification says.

Every socket passes the address guard, and no redirect is followed. No problem's text holds the URL.
"""

import asyncio
import base64
import hmac
import socket
import ssl
import time
from ipaddress import ip_address
from urllib.parse import urlsplit

import aiohttp
from yarl import URL

from shapecrawl_control.watches import SECRET_PREFIX
from shapecrawl_runtime.resolver import Resolver
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.watches import Watch, WatchMatch
from shapecrawl_web.address_filter import refusal

TIMEOUT_SECONDS = 10
_LOOK_UPS = 256


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def literal_refusal(url: str, settings: Settings) -> str | None:
    """For a URL whose host is an address. A name is checked at each call."""
    try:
        address = ip_address(urlsplit(url).hostname or "")
    except ValueError:
        return None
    return refusal(str(address), settings.allow_nets, "call")


class Caller:
    """Must be made inside the event loop."""

    def __init__(self, settings: Settings) -> None:
        self._allowed = settings.allow_nets
        self._proxy = settings.proxy.get_secret_value() if settings.proxy else None
        self._resolver = Resolver(_LOOK_UPS, TIMEOUT_SECONDS)
        tls = ssl.create_default_context()
        if settings.ca_file:
            tls.load_verify_locations(settings.ca_file)
        connector = aiohttp.TCPConnector(
            limit=0, ssl=tls, resolver=self._resolver, socket_factory=self._guarded_socket
        )
        self._session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())

    async def call(self, watch: Watch, match: WatchMatch) -> str:
        """What went wrong; empty if the call was accepted."""
        body, now = match.model_dump_json().encode(), str(int(time.time()))
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "shapecrawl",
            "webhook-id": match.id,
            "webhook-timestamp": now,
            "webhook-signature": signature(watch.secret, match.id, now, body),
        }
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                status = await self._post(URL(watch.webhook, encoded=True), body, headers)
        except TimeoutError:
            return f"no answer within {TIMEOUT_SECONDS} s"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return _problem(error)
        if 300 <= status < 400:
            return f"HTTP {status}, and redirects are not followed"
        return "" if 200 <= status < 300 else f"HTTP {status}"

    async def close(self) -> None:
        await self._session.close()

    async def _post(self, url: URL, body: bytes, headers: dict[str, str]) -> int:
        if self._proxy:  # The proxy picks the address, so all that we can see must pass.
            for found in await self._resolver.resolve(url.raw_host or "", family=socket.AF_UNSPEC):
                self._guard(found["host"])
        async with self._session.post(
            url, data=body, headers=headers, proxy=self._proxy, allow_redirects=False
        ) as answer:
            return answer.status

    def _guarded_socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, target = address
        if not self._proxy:
            self._guard(str(target[0]))
        return socket.socket(family, kind, protocol)

    def _guard(self, address: str) -> None:
        if cause := refusal(address, self._allowed, "call"):
            raise PermissionError(cause)


def _problem(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "its certificate is not trusted"
    if isinstance(error, aiohttp.ClientConnectorDNSError | socket.gaierror):
        return "its host was not found"
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"no connection: {error.os_error.strerror or error.os_error}"
    if isinstance(error, PermissionError):
        return f"no connection: {error}"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy (SHAPECRAWL_PROXY) answered HTTP {error.status}"
    return f"the call broke off ({type(error).__name__})"
