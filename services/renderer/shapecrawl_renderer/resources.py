"""Asking the fetchers for what a page needs, and keeping scripts and sheets."""

import asyncio
import re
import time
import uuid
from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.rendering import ResourceReply, ResourceRequest, UnrenderedPage
from shapecrawl_schemas.topics import RESOURCES_TODO
from shapecrawl_schemas.urls import Resource
from shapecrawl_web.urls import host_of, origin_of

CACHE_BYTES = 64 * 2**20
_ENTRY_BYTES = 4096
_LEAST_AGE, _MOST_AGE = 600, 86_400
_LEAST_PAUSE = 0.5
# A site's every page may ask for one dead tracker, and would wait for it each time.
_UNREACHABLE = ("dns", "connect", "tls", "timeout", "robots_unavailable")
_DOWN_SECONDS = 300


@dataclass(frozen=True)
class Answer:
    reply: ResourceReply
    body: bytes = b""


class Resources:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._awaited: dict[str, asyncio.Future[Answer]] = {}
        self._cache: OrderedDict[tuple[str, ...], tuple[float, Answer]] = OrderedDict()
        self._cached_bytes = 0
        self._down = BoundedCache[str, tuple[float, Answer]](10_000)
        self._loading: WeakValueDictionary[tuple[str, ...], asyncio.Lock] = WeakValueDictionary()

    def receive(self, answer: Answer) -> None:
        """One that comes late or twice is dropped."""
        future = self._awaited.get(answer.reply.id)
        if future and not future.done():
            future.set_result(answer)

    async def cached(self, page: UnrenderedPage, url: str, headers: dict[str, str], until: float) -> Answer:
        """Kept for the page's origin, since an answer may depend on who asks."""
        key = origin_of(page.url), headers.get("origin", ""), url
        async with self._loading.setdefault(key, asyncio.Lock()):
            good_until, answer = self._cache.get(key, (0, None))
            if answer and good_until > time.time():
                self._cache.move_to_end(key)
                metrics.RENDER_REQUESTS.labels("cached").inc()
                return answer
            answer = await self.fetch(page, url, headers, until)
            if answer.reply.http_status and not answer.reply.retry:
                self._keep(key, answer)
            return answer

    async def fetch(
        self, page: UnrenderedPage, url: str, headers: dict[str, str], until: float, *, frame: bool = False
    ) -> Answer:
        """Waits for the host's turn, unless that comes after `until`."""
        origin = origin_of(url)
        down_until, failure = self._down.get(origin) or (0, None)
        if failure and down_until > time.time() and origin != origin_of(page.url):
            return failure
        while True:
            resource = Resource(
                id=uuid.uuid4().hex,
                reply_to=host_of(page.url),
                origin=origin_of(page.url),
                headers=headers,
                frame=frame,
                directives=page.fetch.directives or [],
            )
            answer = await self._ask(
                ResourceRequest(
                    url=url, crawl=page.crawl, revision=page.revision, resource=resource, expires=until
                )
            )
            turn = answer.reply.not_before
            if turn is None:
                if answer.reply.reason in _UNREACHABLE:
                    self._down.put(origin, (time.time() + _DOWN_SECONDS, answer))
                metrics.RENDER_REQUESTS.labels("failed" if answer.reply.reason else "fetched").inc()
                return answer
            pause = max(turn - time.time(), _LEAST_PAUSE)
            if time.time() + pause >= until:
                detail = "its host may not be asked in time"
                return Answer(answer.reply.model_copy(update={"retry": True, "detail": detail}))
            await asyncio.sleep(pause)

    async def _ask(self, request: ResourceRequest) -> Answer:
        future = self._awaited[request.resource.id] = asyncio.Future[Answer]()
        try:
            record = encode(RESOURCES_TODO, host_of(request.url), request)
            await retry_while_unavailable("renderer", partial(self._bus.publish, [record]))
            return await future
        finally:
            del self._awaited[request.resource.id]

    def _keep(self, key: tuple[str, ...], answer: Answer) -> None:
        claim = re.search(r"max-age=([0-9]{1,10})", answer.reply.headers.get("cache-control", ""))
        age = min(max(int(claim[1]) if claim else 0, _LEAST_AGE), _MOST_AGE)
        if key in self._cache:
            self._drop(key)
        self._cache[key] = time.time() + age, answer
        self._cached_bytes += len(answer.body) + _ENTRY_BYTES
        while self._cached_bytes > CACHE_BYTES:
            self._drop(next(iter(self._cache)))

    def _drop(self, key: tuple[str, ...]) -> None:
        self._cached_bytes -= len(self._cache.pop(key)[1].body) + _ENTRY_BYTES
