"""A task's requests: robots.txt if it is not known, then the URL.

- A URL is asked for only once its origin's robots.txt is known to allow it.
- Every request passes the gate, also one for robots.txt and a second try on a stale connection.
- A URL's redirect is reported and never followed, so its target is checked like any link.
  Only a URL that sets a cookie and redirects to itself is asked for again.
- A fetch ends with a body or with a `FetchOutcome`, which is left in the `Visit` and not raised.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial

from shapecrawl_fetcher.base.outcomes import AddressBusy, FetchOutcome, StaleConnection
from shapecrawl_fetcher.http import challenges
from shapecrawl_fetcher.http.bounces import ROUNDS, Bounces
from shapecrawl_fetcher.http.client import Client
from shapecrawl_fetcher.http.identity import Identity, referer
from shapecrawl_fetcher.http.resources import read_resource
from shapecrawl_fetcher.http.responses import Head, conditions, outcome_of
from shapecrawl_fetcher.http.sniffing import SITEMAP_BYTES, SNIFF_BYTES, Wanted, is_html, may_be_html
from shapecrawl_fetcher.http.transfer import Transfer
from shapecrawl_fetcher.http.trust import CERTIFICATE_BYTES, UnknownIssuer
from shapecrawl_fetcher.politeness import robots
from shapecrawl_fetcher.politeness.addresses import Addresses, Lane
from shapecrawl_fetcher.politeness.bandwidth import Bandwidth
from shapecrawl_fetcher.politeness.gate import Gate, Ticket
from shapecrawl_fetcher.politeness.pacing import Pacing
from shapecrawl_fetcher.politeness.robots import Redirected, Robots, RobotsCache
from shapecrawl_fetcher.politeness.x_robots_tag import check_image, directives_of, forbids_image
from shapecrawl_fetcher.usage import TdmFiles, usage_words
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.fetch_reasons import FetchReason
from shapecrawl_schemas.urls import Resource
from shapecrawl_web.urls import host_of, origin_of
from shapecrawl_web.usage import NO_MINING, reservations

ROBOTS_SECONDS = 23 * 3600.0
ROBOTS_REDIRECTS = 5
CERTIFICATE_REDIRECTS = 2

_QUICK_ROBOTS_BYTES = 8192
_HOST_FAILURES: frozenset[FetchReason] = frozenset({"dns", "connect", "tls", "timeout", "address", "bad_url"})

_Reader = Callable[[Transfer, Head], Awaitable[bytes]]


@dataclass(slots=True)
class Visit:
    """What came of a task: a body, or the outcome that it ended with instead."""

    url: str
    ticket: Ticket
    wanted: Wanted
    body: bytes = b""
    ended: FetchOutcome | None = None
    transfer: Transfer | None = None
    """The last request made, for the URL or for robots.txt."""
    allowed: bool = False
    crawl_delay: float | None = None
    sitemaps: list[str] | None = None
    directives: list[str] = field(default_factory=list)
    opt_outs: list[str] = field(default_factory=list)
    """The directives that are obeyed."""
    usage: set[str] = field(default_factory=set)
    """What robots.txt and tdmrep.json refuse for the URL."""

    @property
    def reserved_anew(self) -> bool:
        """Its reservations are not those that are stored, so even the same body is news."""
        return reservations(self.directives) != (self.ticket.task.reserved or [])


class Fetcher:
    def __init__(
        self,
        client: Client,
        gate: Gate,
        pacing: Pacing,
        bandwidth: Bandwidth,
        settings: Settings,
        identity: Identity,
    ) -> None:
        self._client = client
        self._gate = gate
        self._pacing = pacing
        self._bandwidth = bandwidth
        self._settings = settings
        self._identity = identity
        self._bounces = Bounces()
        self._addresses = Addresses(settings.address_connections)
        self._cache = RobotsCache()
        self._tdm_files = TdmFiles()

    async def fetch(self, visit: Visit) -> None:
        host, origin = host_of(visit.url), origin_of(visit.url)
        try:
            if visit.wanted.kind == "image" and not visit.wanted.images:
                raise FetchOutcome("filtered", "no_images", "the crawl takes no images")
            async with self._gate.turn(host, visit.ticket):
                try:
                    await self._take_turn(host, origin, visit)
                except FetchOutcome as ended:
                    _count_refusals(visit, ended.reason)
                    raise
                _count_refusals(visit, "")
        except FetchOutcome as ended:
            # A copy, because the traceback would keep a half-read body alive.
            visit.ended = replace(ended)
        if visit.allowed or isinstance(self._cache.get(origin, time.monotonic()), Robots):
            visit.crawl_delay = self._pacing.crawl_delay(host)

    async def _take_turn(self, host: str, origin: str, visit: Visit) -> None:
        rules = await self._robots(origin, visit)
        self._pacing.set_crawl_delay(host, origin, rules.crawl_delay)
        await self._note_usage(origin, rules, visit)
        visit.ticket.knows_robots = True
        visit.transfer = None
        visit.sitemaps = rules.sitemaps if visit.ticket.task.ask_sitemaps else None
        if not rules.allows(visit.url):
            raise FetchOutcome("refused", "robots", f"{origin}/robots.txt forbids it")
        visit.allowed = True
        visit.body = await self._get_past_cookie_check(visit)

    async def _get_past_cookie_check(self, visit: Visit) -> bytes:
        url, rounds = visit.url, 0
        while True:
            sent = self._identity.cookies(url)
            try:
                body = await self._get_resource(visit)
            except FetchOutcome as ended:
                if ended.location is None:
                    if ended.outcome == "unchanged":
                        self._bounces.served(url)
                    raise
                cookies, rounds = self._identity.cookies(ended.location), rounds + 1
                if ended.location != url:
                    self._bounces.redirected(url, sent)
                    ended.ask_again = self._bounces.worth_asking(url, ended.location, cookies)
                elif cookies != sent and rounds < ROUNDS:
                    continue
                raise
            self._bounces.served(url)
            return body

    async def _note_usage(self, origin: str, rules: Robots, visit: Visit) -> None:
        visit.usage = rules.usage.refusals(visit.url)
        heeded = NO_MINING in (*self._settings.opt_outs, *self._settings.data_set_opt_outs)
        if (
            heeded
            and (visit.wanted.images or NO_MINING in self._settings.opt_outs)
            and rules.allows(visit.url)
        ):
            get = partial(self._get, headers={}, visit=visit, read=_read_robots)
            seconds = max(ROBOTS_SECONDS, 3 * visit.ticket.task.delay, 3 * rules.crawl_delay)
            if (await self._tdm_files.rules(origin, rules, get, seconds)).reserves(visit.url):
                visit.usage.add(NO_MINING)

    async def _get_for_browser(self, visit: Visit, resource: Resource) -> bytes:
        async def read(transfer: Transfer, head: Head) -> bytes:
            self._note_directives(visit, head)
            further = set(reservations(visit.directives)) - set(resource.directives)
            opt_outs = {*visit.opt_outs, *further} if resource.frame else ()
            return await read_resource(transfer, head, self._settings.max_body_bytes, opt_outs)

        askers = resource.origin, resource.headers.get("origin", resource.origin)
        if self._identity.is_closed_to(visit.url, askers):
            raise FetchOutcome("failed", "forbidden", "its origin has a login, and the page's has none")
        headers = {name.title(): value for name, value in resource.headers.items()}
        return await self._get(visit.url, headers, visit, read)

    async def _get_resource(self, visit: Visit) -> bytes:
        if visit.ticket.task.resource:
            return await self._get_for_browser(visit, visit.ticket.task.resource)
        read = partial(self._read_resource, visit)
        try:
            return await self._get(visit.url, conditions(visit.ticket.task), visit, read)
        except FetchOutcome as ended:
            if ended.outcome != "unchanged":
                raise
            assert visit.transfer and visit.transfer.head
            self._note_directives(visit, visit.transfer.head)
            if not _heeds_opt_outs(visit) and not visit.reserved_anew:
                raise
        # The opt-out is new. The parser must see such a page, and an image may have a page in its place.
        visit.directives, visit.opt_outs = [], []
        return await self._get(visit.url, {}, visit, read)

    def _note_directives(self, visit: Visit, head: Head) -> None:
        words = usage_words(visit.usage, head) + directives_of(head.robots_tags, self._settings.opt_outs)
        visit.directives = list(dict.fromkeys(words))
        visit.opt_outs = [word for word in visit.directives if word in self._settings.opt_outs]

    async def _get(self, url: str, headers: dict[str, str], visit: Visit, read: _Reader) -> bytes:
        try:
            return await self._get_once(url, headers, visit, read)
        except StaleConnection:
            pass
        except UnknownIssuer as unknown:
            if not await self._client.trust.complete(unknown.chain, partial(self._get_certificate, visit)):
                raise
        return await self._get_once(url, headers, visit, read)

    async def _get_certificate(self, visit: Visit, url: str) -> bytes:
        """Empty if it cannot be had."""
        # The authority's answer says nothing of the task's URL.
        aside = Visit(url, visit.ticket, visit.wanted)
        for _ in range(1 + CERTIFICATE_REDIRECTS):
            try:
                return await self._get_once(url, {}, aside, _read_certificate)
            except FetchOutcome as ended:
                if ended.outcome == "deferred":
                    raise
                if ended.location is None:
                    break
                url = ended.location
        return b""

    async def _get_once(self, url: str, headers: dict[str, str], visit: Visit, read: _Reader) -> bytes:
        lane = Lane(self._addresses if self._gate.at_once(host_of(url), visit.ticket) == 1 else None)
        try:
            while True:
                try:
                    return await self._request(url, headers, visit, read, lane)
                except AddressBusy:
                    visit.transfer = None
                    await self._gate.wait_for_address(lane, host_of(url), visit.ticket)
        finally:
            lane.release()

    async def _request(
        self, url: str, headers: dict[str, str], visit: Visit, read: _Reader, lane: Lane
    ) -> bytes:
        host, embedded = host_of(url), url == visit.url and visit.wanted.kind not in ("page", "sitemap")
        async with self._gate.request(host, visit.ticket):
            sent = referer(visit.ticket.task.page if embedded and visit.allowed else None, url)
            sent |= self._identity.headers(url) | headers
            transfer = visit.transfer = Transfer(visit.ticket.reservation, self._bandwidth)
            async with transfer.open(self._client, url, sent, self._settings.fetch_timeout, lane) as head:
                self._identity.hear(url, head)
                ended = outcome_of(head, url, time.time(), conditional=bool(headers))
                ended = await _challenge_in(transfer, head, ended) or ended
                if ended and (ended.reason == "throttled" or ended.wait):
                    # The indexer backs the host off, but cannot recall the tasks that are already here.
                    first_wait, overlaps = self._settings.retry_delay, not visit.ticket.has_turn
                    self._pacing.throttled(host, time.monotonic(), ended.wait, first_wait, overlaps=overlaps)
                else:
                    self._pacing.served(host)
                if ended:
                    raise ended
                body = await read(transfer, head)
                challenges.check_body(head, body)
                return body

    async def _read_resource(self, visit: Visit, transfer: Transfer, head: Head) -> bytes:
        wanted, media_type, limit = visit.wanted, head.media_type, self._settings.max_body_bytes
        self._note_directives(visit, head)
        if not wanted.by_type(media_type):
            raise FetchOutcome("filtered", "type", f"the type {media_type[:100]!r} is not wanted")
        if wanted.kind != "sitemap" and media_type.startswith("image/") and forbids_image(visit.opt_outs):
            if is_html(media_type, await transfer.peek(SNIFF_BYTES)):
                raise _unwanted_body(media_type)
            check_image(visit.opt_outs)
        most = SITEMAP_BYTES if wanted.may_be_sitemap(media_type) else limit
        if (head.length or 0) > most:
            raise _too_large(most)
        start = await transfer.read(SNIFF_BYTES)
        if not wanted.by_start(media_type, start):
            if is_html(media_type, start):
                challenges.check_body(head, await transfer.peek(challenges.INTERSTITIAL_BYTES))
            raise _unwanted_body(media_type)
        body = await transfer.read(limit)
        if len(body) <= limit:
            return body
        del body
        if not wanted.is_sitemap(media_type, start):
            raise _too_large(limit)
        packed = await transfer.read_packed(limit, SITEMAP_BYTES)
        if packed:
            return packed
        detail = f"the sitemap is over the limit of {SITEMAP_BYTES:,} bytes, or of {limit:,} as gzip"
        raise FetchOutcome("filtered", "too_large", detail)

    async def _robots(self, origin: str, visit: Visit) -> Robots:
        known = self._cache.get(origin, visit.ticket.arrived_at)
        if isinstance(known, FetchOutcome):
            raise replace(known)
        known = known or Redirected(f"{origin}/robots.txt", 0)
        while isinstance(known, Redirected):
            try:
                known = await self._ask_robots(known, visit)
            except FetchOutcome as ended:
                # Each challenge is counted, so each stands for a request.
                if ended.outcome != "deferred" and ended.reason != "challenge":
                    # Good only for the tasks that have already arrived. A retry asks again.
                    self._cache.put(origin, replace(ended), until=time.monotonic())
                raise
            delay = visit.ticket.task.delay
            if isinstance(known, Robots):
                delay = max(delay, known.crawl_delay)
            # With a delay near a day, refreshing on time would take every request.
            self._cache.put(origin, known, until=time.monotonic() + max(ROBOTS_SECONDS, 3 * delay))
        assert isinstance(known, Robots)
        return known

    async def _ask_robots(self, step: Redirected, visit: Visit) -> Robots | Redirected:
        try:
            body = await self._get(step.url, {}, visit, _read_robots)
        except FetchOutcome as ended:
            if ended.outcome == "deferred" or ended.reason in _HOST_FAILURES:
                raise
            if ended.reason == "challenge":
                raise replace(ended, detail=f"robots.txt answered {ended.detail}") from None
            if ended.location and step.hops < ROBOTS_REDIRECTS:
                return Redirected(ended.location, step.hops + 1)
            head = visit.transfer.head if visit.transfer else None
            if head and (ended.reason == "empty" or (300 <= head.status < 500 and head.status != 429)):
                return Robots()
            detail = f"robots.txt cannot be read: {ended.detail}"
            raise FetchOutcome("failed", "robots_unavailable", detail, retry=True, wait=ended.wait) from None
        parse = partial(Robots, body, url=step.url)
        return parse() if len(body) <= _QUICK_ROBOTS_BYTES else await asyncio.to_thread(parse)


async def _challenge_in(transfer: Transfer, head: Head, ended: FetchOutcome | None) -> FetchOutcome | None:
    """In the headers, or in the body of an error."""
    try:
        challenges.check_head(head)
        if head.status >= 400 and may_be_html(head.media_type):
            challenges.check_body(head, await transfer.peek(challenges.INTERSTITIAL_BYTES))
    except FetchOutcome as challenge:
        # Its Retry-After still holds.
        return replace(challenge, wait=ended.wait if ended else None)
    return None


def _count_refusals(visit: Visit, reason: FetchReason) -> None:
    if visit.ticket.task.resource:
        return  # An API that wants a login is no sign of a block.
    head = visit.transfer.head if visit.allowed and visit.transfer else None
    queue = visit.ticket.queue
    if queue.refusals.ends_in_block(visit.wanted.kind, reason, head.status if head else None):
        queue.blocked_at = time.monotonic()


def _heeds_opt_outs(visit: Visit) -> bool:
    if visit.wanted.kind == "image":
        return forbids_image(visit.opt_outs)
    return visit.wanted.kind == "page" and bool(visit.opt_outs)


def _unwanted_body(media_type: str) -> FetchOutcome:
    return FetchOutcome("filtered", "type", f"the body, sent as {media_type[:100]!r}, is in no wanted format")


async def _read_robots(transfer: Transfer, _: Head) -> bytes:
    return await transfer.read(robots.MAX_BYTES)


async def _read_certificate(transfer: Transfer, _: Head) -> bytes:
    body = await transfer.read(CERTIFICATE_BYTES)
    return body if len(body) <= CERTIFICATE_BYTES else b""


def _too_large(limit: int) -> FetchOutcome:
    return FetchOutcome("filtered", "too_large", f"the body is over the limit of {limit:,} bytes")
