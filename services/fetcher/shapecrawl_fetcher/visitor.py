"""A task's requests: robots.txt if it is not known, then the URL, each through the gate."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from shapecrawl_fetcher import robots
from shapecrawl_fetcher.client import Client
from shapecrawl_fetcher.content import SNIFF_BYTES, Wanted
from shapecrawl_fetcher.gate import Gate, Ticket
from shapecrawl_fetcher.pacing import Pacing
from shapecrawl_fetcher.responses import Head, conditions, setback_of
from shapecrawl_fetcher.robots import Robots
from shapecrawl_fetcher.robots_cache import Redirected, RobotsCache
from shapecrawl_fetcher.setbacks import Setback, StaleConnection
from shapecrawl_fetcher.transfer import Transfer
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.urls import host_of, origin_of

ROBOTS_SECONDS = 23 * 3600.0
ROBOTS_REDIRECTS = 5

_HOST_FAILURES = frozenset({"dns", "connect", "tls", "timeout", "address", "bad_url"})

_Reader = Callable[[Transfer, Head], Awaitable[bytes]]


@dataclass(slots=True)
class Visit:
    """What came of a task: a body, or a setback."""

    url: str
    ticket: Ticket
    wanted: Wanted
    body: bytes = b""
    setback: Setback | None = None
    transfer: Transfer | None = None
    """The last request made, for the URL or for robots.txt."""
    allowed: bool = False
    crawl_delay: float | None = None


class Visitor:
    def __init__(self, client: Client, gate: Gate, pacing: Pacing, settings: Settings) -> None:
        self._client = client
        self._gate = gate
        self._pacing = pacing
        self._settings = settings
        self._cache = RobotsCache()

    async def make(self, visit: Visit) -> None:
        host, origin = host_of(visit.url), origin_of(visit.url)
        try:
            if visit.wanted.kind == "image" and not visit.wanted.images:
                raise Setback("filtered", "no_images", "the crawl takes no images")
            async with self._gate.turn(host, visit.ticket):
                rules = await self._robots(origin, visit)
                self._pacing.set_crawl_delay(host, origin, rules.crawl_delay)
                visit.transfer = None
                if not rules.allows(visit.url):
                    raise Setback("refused", "robots", f"{origin}/robots.txt forbids it")
                visit.allowed = True
                read = partial(self._read_resource, visit)
                visit.body = await self._get(visit.url, conditions(visit.ticket.task), visit, read)
        except Setback as setback:
            # A copy, because the traceback would keep a half-read body alive.
            visit.setback = replace(setback)
        if visit.allowed or isinstance(self._cache.get(origin, time.monotonic()), Robots):
            visit.crawl_delay = self._pacing.crawl_delay(host)

    async def _get(self, url: str, headers: dict[str, str], visit: Visit, read: _Reader) -> bytes:
        try:
            return await self._get_once(url, headers, visit, read)
        except StaleConnection:
            return await self._get_once(url, headers, visit, read)

    async def _get_once(self, url: str, headers: dict[str, str], visit: Visit, read: _Reader) -> bytes:
        host = host_of(url)
        async with self._gate.request(host, visit.ticket):
            transfer = visit.transfer = Transfer(visit.ticket.claim)
            async with transfer.open(self._client, url, headers, self._settings.fetch_timeout) as head:
                setback = setback_of(head, url, time.time(), conditional=bool(headers))
                if setback is None:
                    return await read(transfer, head)
                if setback.reason == "throttled":
                    # The indexer backs the host off, but cannot recall the tasks that are already here.
                    pause = self._settings.retry_delay if setback.wait is None else setback.wait
                    self._pacing.hold(host, time.monotonic() + pause)
                raise setback

    async def _read_resource(self, visit: Visit, transfer: Transfer, head: Head) -> bytes:
        media_type, limit = head.media_type, self._settings.max_body_bytes
        if not visit.wanted.by_type(media_type):
            raise Setback("filtered", "type", f"the type {media_type[:100]!r} is not wanted")
        if (head.length or 0) <= limit:
            if not visit.wanted.by_start(media_type, await transfer.read(SNIFF_BYTES)):
                detail = f"the body, sent as {media_type[:100]!r}, is in no wanted format"
                raise Setback("filtered", "type", detail)
            if len(body := await transfer.read(limit)) <= limit:
                return body
        raise Setback("filtered", "too_large", f"the body is over the limit of {limit:,} bytes")

    async def _robots(self, origin: str, visit: Visit) -> Robots:
        known = self._cache.get(origin, visit.ticket.arrived_at)
        if isinstance(known, Setback):
            raise replace(known)
        known = known or Redirected(f"{origin}/robots.txt", 0)
        while isinstance(known, Redirected):
            try:
                known = await self._ask_robots(known, visit)
            except Setback as setback:
                if setback.outcome != "deferred":
                    # Good only for the tasks that have already arrived. A retry asks again.
                    self._cache.put(origin, replace(setback), until=time.monotonic())
                raise
            delay = max(visit.ticket.task.delay, known.crawl_delay if isinstance(known, Robots) else 0)
            # With a delay near a day, refreshing on time would take every request.
            self._cache.put(origin, known, until=time.monotonic() + max(ROBOTS_SECONDS, 3 * delay))
        return known

    async def _ask_robots(self, step: Redirected, visit: Visit) -> Robots | Redirected:
        try:
            return Robots(await self._get(step.url, {}, visit, _read_robots))
        except Setback as setback:
            if setback.outcome == "deferred" or setback.reason in _HOST_FAILURES:
                raise
            if setback.location and step.hops < ROBOTS_REDIRECTS:
                return Redirected(setback.location, step.hops + 1)
            head = visit.transfer.head if visit.transfer else None
            if head and (setback.reason == "empty" or (300 <= head.status < 500 and head.status != 429)):
                return Robots()
            detail = f"robots.txt cannot be read: {setback.detail}"
            raise Setback("failed", "robots_unavailable", detail, retry=True, wait=setback.wait) from None


async def _read_robots(transfer: Transfer, _: Head) -> bytes:
    return await transfer.read(robots.MAX_BYTES)
