"""A browser that renders one page at a time, and is replaced after any failure."""

import asyncio
import base64
import contextlib
import time
from dataclasses import dataclass
from http.client import responses
from importlib.metadata import version
from typing import Any

from playwright.async_api import Error

from shapecrawl_renderer.chromium import Chromium
from shapecrawl_renderer.errors import RenderFailed
from shapecrawl_renderer.resources import Resources
from shapecrawl_renderer.tab import SCRIPT, Tab
from shapecrawl_renderer.traffic import Request, Traffic
from shapecrawl_runtime.chromium import find_chromium
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.rendering import UnrenderedPage

_PAGES_IN_A_LIFE = 200
_MEMORY_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Rendered:
    html: str
    gap: str
    """Why it may show less than it should."""


class Browser:
    def __init__(self, settings: Settings, resources: Resources) -> None:
        self._settings = settings
        self._resources = resources
        self._chromium: Chromium | None = None
        self._pages = 0
        self._traffic: Traffic | None = None
        self._top_frame = ""
        self._answering: set[asyncio.Task[None]] = set()

    async def render(self, page: UnrenderedPage, html: str) -> Rendered:
        try:
            return await self._watched(await self._started(), page, html)
        except BaseException as error:
            await self.close()
            if isinstance(error, Error):
                cause = error.message.partition("\n")[0][:200]
                raise RenderFailed(f"the browser failed: {cause}") from None
            raise

    async def close(self) -> None:
        chromium, self._chromium = self._chromium, None
        if chromium:
            await chromium.close()

    async def _started(self) -> Chromium:
        if self._chromium and (self._pages >= _PAGES_IN_A_LIFE or not self._chromium.browser.is_connected()):
            await self.close()
        if self._chromium is None:
            self._chromium, self._pages = Chromium(), 0
            await self._chromium.start(find_chromium(self._settings))
            # Playwright's own routes miss the hops of a redirect, and let a page read any origin's answers.
            self._chromium.session.on("Fetch.requestPaused", self._intercept)
            await self._chromium.session.send("Fetch.enable")
        self._pages += 1
        return self._chromium

    async def _watched(self, chromium: Chromium, page: UnrenderedPage, html: str) -> Rendered:
        seconds = self._settings.render_timeout + self._settings.work_timeout
        work = asyncio.create_task(self._render(chromium, page, html))
        try:
            async with asyncio.timeout(seconds):
                while not (await asyncio.wait([work], timeout=_MEMORY_POLL_SECONDS))[0]:
                    if await chromium.memory() > self._settings.render_memory * 2**20:
                        raise RenderFailed("it took more memory than SHAPECRAWL_RENDER_MEMORY allows")
            return work.result()
        except TimeoutError:
            raise RenderFailed(f"the browser had not finished after {seconds:g} s") from None
        finally:
            self._traffic = None
            tasks = [work, *self._answering]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _render(self, chromium: Chromium, page: UnrenderedPage, html: str) -> Rendered:
        until = time.time() + self._settings.render_timeout
        # A context of its own, so that nothing of one page is left for the next.
        context = await chromium.browser.new_context(
            viewport={"width": 1280, "height": 2000},
            user_agent=f"Mozilla/5.0 (compatible; shapecrawl/{version('shapecrawl')})",
            service_workers="block",
            accept_downloads=False,
        )
        await context.add_init_script(path=SCRIPT)
        tab = await context.new_page()
        frames = await (await context.new_cdp_session(tab)).send("Page.getFrameTree")
        self._top_frame = frames["frameTree"]["frame"]["id"]
        traffic = self._traffic = Traffic(page, html, self._resources, until)
        document = await Tab(tab, traffic, self._settings, until).document(page.url, html)
        self._traffic = None
        await context.close()
        shows_nothing = "<img" not in document and "url(&quot;" not in document
        return Rendered(document, traffic.gap or (traffic.refusal if shows_nothing else ""))

    def _intercept(self, paused: dict[str, Any]) -> None:
        if self._chromium:
            task = asyncio.create_task(self._answer(self._chromium, self._traffic, paused))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

    async def _answer(self, chromium: Chromium, traffic: Traffic | None, paused: dict[str, Any]) -> None:
        asked = paused["request"]
        headers = {name.lower(): value for name, value in asked["headers"].items()}
        top = paused.get("frameId") == self._top_frame
        request = Request(asked["url"], asked["method"], paused["resourceType"], headers, top)
        response = await traffic.answer(request) if traffic else None
        command, details = "Fetch.failRequest", dict[str, object](errorReason="BlockedByClient")
        if response:
            command = "Fetch.fulfillRequest"
            details = {
                "responseCode": response.status,
                "responsePhrase": responses.get(response.status, "Unknown"),
                "responseHeaders": [{"name": name, "value": text} for name, text in response.headers.items()],
                "body": base64.b64encode(response.body).decode(),
            }
        # The page may have lost interest, or be gone.
        with contextlib.suppress(Error):
            await chromium.session.send(command, {"requestId": paused["requestId"], **details})
