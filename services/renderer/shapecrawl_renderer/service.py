"""The renderer as a stage: `pages.unrendered` in, `pages.raw` out.

The answers to a page's requests have the page's key, so they reach the process that holds the page. Pages
therefore wait for a browser in here, and never in the topic, where they would keep those answers out.
"""

import asyncio
import hashlib
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from w3lib.encoding import html_to_unicode

from shapecrawl_renderer.errors import RenderFailed, ScriptsPending
from shapecrawl_renderer.resources import Answer, Resources
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.chromium import find_chromium
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.service.stage import Assignment, Delivery, LeftToNextOwner, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.pages import RawPage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.rendering import ResourceReply, UnrenderedPage
from shapecrawl_schemas.topics import PAGES_RAW, PAGES_UNRENDERED, RESOURCES_FETCHED, URLS_STATUS
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_web.urls import host_of

if TYPE_CHECKING:
    from shapecrawl_renderer.browser import Browser

_WAITING_BYTES = 128 * 2**20
_MOST_WAITING = 4096
_PAUSE_WHEN_FULL = 30


class RendererStage(Stage):
    name = "renderer"
    topics = (PAGES_UNRENDERED, RESOURCES_FETCHED)
    concurrency = 2 * _MOST_WAITING

    def __init__(self, bus: Bus, crawls: CrawlConfigs, settings: Settings) -> None:
        self._bus = bus
        self._crawls = crawls
        self._settings = settings
        self._resources = Resources(bus)
        self._turns = asyncio.Semaphore(settings.browsers)
        self._idle: list[Browser] = []
        self._in_hand: set[asyncio.Task[Record]] = set()
        self._bytes_in_hand = 0
        self._revoked = False
        metrics.start_renderer()

    async def assigned(self, assignment: Assignment) -> None:
        self._revoked = False
        if len({await self._bus.partitions(topic.name) for topic in self.topics}) > 1:
            raise ShapecrawlError(
                "pages.unrendered and resources.fetched need equal partition counts. "
                "Add partitions to the smaller."
            )

    def revoking(self) -> None:
        """No answer will come in any more, so no page can be finished."""
        self._revoked = True
        for task in self._in_hand:
            task.cancel()

    async def close(self) -> None:
        await asyncio.gather(*(browser.close() for browser in self._idle))

    async def handle(self, batch: Sequence[Delivery[Any]]) -> None:
        for delivery in batch:
            if isinstance(delivery.event, ResourceReply):
                self._resources.receive(Answer(delivery.event, delivery.body))
            else:
                record = await self._result(delivery.event, delivery.body)
                await retry_while_unavailable(self.name, partial(self._bus.publish, [record]))

    async def _result(self, page: UnrenderedPage, body: bytes) -> Record:
        if self._revoked:
            raise LeftToNextOwner
        if len(self._in_hand) >= _MOST_WAITING or self._bytes_in_hand > _WAITING_BYTES:
            return _status(page, outcome="deferred", reason="busy", not_before=time.time() + _PAUSE_WHEN_FULL)
        task = asyncio.create_task(self._in_turn(page, body))
        self._in_hand.add(task)
        self._bytes_in_hand += len(body)
        try:
            return await task
        except asyncio.CancelledError:
            if self._revoked:
                raise LeftToNextOwner from None
            raise
        finally:
            self._in_hand.discard(task)
            self._bytes_in_hand -= len(body)

    async def _in_turn(self, page: UnrenderedPage, body: bytes) -> Record:
        await self._crawls.at_revision(page.crawl, page.revision)
        async with self._turns:
            if page.expires and page.expires < time.time():
                return _status(page, outcome="deferred", reason="expired")
            try:
                record = await self._render(page, body)
            except ShapecrawlError as error:
                record = _for_parser(page, body, page.fetch.content_type, str(error))
            # A pause turns its requests away, so the page may be missing anything.
            if not self._crawls.runs(page.crawl):
                return _status(page, outcome="deferred", reason="not_running")
            return record

    async def _render(self, page: UnrenderedPage, body: bytes) -> Record:
        find_chromium(self._settings)
        # Only now, since Playwright is an extra, and most crawls never get here.
        from shapecrawl_renderer.browser import Browser

        browser = self._idle.pop() if self._idle else Browser(self._settings, self._resources)
        try:
            rendered = await browser.render(page, html_to_unicode(page.fetch.content_type, body)[1])
        except ScriptsPending as error:
            metrics.RENDERS.labels("incomplete").inc()
            return _status(page, outcome="failed", reason="render_timeout", detail=str(error), retry=True)
        finally:
            self._idle.append(browser)
        document = rendered.html.encode(errors="replace")
        if len(document) > self._settings.max_body_bytes:
            raise RenderFailed(f"its document is over {self._settings.max_body_bytes:,} bytes")
        return _for_parser(page, document, "text/html; charset=utf-8", rendered.gap)


def _for_parser(page: UnrenderedPage, body: bytes, content_type: str, gap: str) -> Record:
    metrics.RENDERS.labels("incomplete" if gap else "rendered").inc()
    if gap:
        log.warning("page not rendered in full", url=page.url, cause=gap)
    changes = {
        "rendering": "incomplete" if gap else "rendered",
        "render_problem": gap[:500].encode(errors="replace").decode() or None,
        "content_type": content_type,
        # The same shell may show something else next time, so the fetcher must never find it unchanged.
        "body_hash": hashlib.sha256(b"rendered " + body).hexdigest(),
        "etag": None,
        "last_modified": None,
    }
    raw = RawPage(**page.reference(), fetch=page.fetch.model_copy(update=changes))
    return encode(PAGES_RAW, page.url, raw, body)


def _status(page: UnrenderedPage, **fields: Any) -> Record:
    status = UrlStatus(**page.reference(), at=time.time(), **fields)
    return encode(URLS_STATUS, host_of(page.url), status)
