"""One page in the browser: load it, let it come to rest, scroll through it, and write it down."""

import asyncio
import contextlib
import time
from pathlib import Path
from typing import Any

from playwright.async_api import Error, Frame, Page

from shapecrawl_renderer.errors import RenderFailed, ScriptsPending
from shapecrawl_renderer.traffic import Traffic
from shapecrawl_runtime.settings import Settings

SCRIPT = Path(__file__).with_name("page.js")
MOST_SCROLLS = 40
MOST_FRAMES = 20
_QUIET_SECONDS = 0.15
_TIMER_SECONDS = 4.0
_POLL_SECONDS = 0.05


class Tab:
    def __init__(self, page: Page, traffic: Traffic, settings: Settings, until: float) -> None:
        self._page = page
        self._traffic = traffic
        self._settings = settings
        self._until = until
        self._timer_seconds = _TIMER_SECONDS

    async def document(self, url: str, source: str) -> str:
        await self._page.goto(url, wait_until="commit", timeout=self._settings.work_timeout * 1000)
        if not await self._rest():
            seconds = f"{self._settings.render_timeout:g} s (SHAPECRAWL_RENDER_TIMEOUT)"
            if self._traffic.open["Script"]:
                raise ScriptsPending(f"its scripts had not all come after {seconds}")
            self._traffic.gap = self._traffic.gap or f"it was still loading after {seconds}"
        else:
            await self._scroll()
        frames = [html for html in await self._in_frames("frame") if isinstance(html, str)]
        found = {"frames": frames, "images": self._traffic.images, "links": self._traffic.links}
        document = await self._call(self._page.main_frame, "page", {"source": source, **found})
        if not isinstance(document, str):
            raise RenderFailed(f"its document is over {self._settings.max_body_bytes:,} bytes")
        return document

    async def _scroll(self) -> None:
        for _ in range(MOST_SCROLLS):
            if not any([await self._call(self._page.main_frame, "scroll"), *await self._in_frames("scroll")]):
                return
            if not await self._rest():
                self._traffic.gap = self._traffic.gap or "time ran out before it was scrolled to its end"
                return

    async def _rest(self) -> bool:
        """Until nothing is awaited. Timers get a few seconds in all, since some never end."""
        traffic = self._traffic
        traffic.active_at = time.monotonic()
        while time.time() < self._until:
            began = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)
            if traffic.open.total() or time.monotonic() - traffic.active_at < _QUIET_SECONDS:
                continue
            active_at = traffic.active_at
            states = [await self._call(self._page.main_frame, "state"), *await self._in_frames("state")]
            if traffic.open.total() or traffic.active_at != active_at or states[0]["loading"]:
                continue
            if self._timer_seconds <= 0 or not any(state["timers"] for state in states):
                return True
            self._timer_seconds -= time.monotonic() - began
        return False

    async def _in_frames(self, name: str) -> list[Any]:
        results = []
        # One without an address has no document yet, and a call would wait for it.
        frames = [frame for frame in self._page.frames if frame.parent_frame and frame.url]
        for frame in frames[:MOST_FRAMES]:
            # A frame may go away at any time, or hold an error page.
            with contextlib.suppress(Error):
                if not frame.url.startswith("chrome-error:"):
                    results.append(await self._call(frame, name))
        return results

    async def _call(self, frame: Frame, name: str, argument: object = None) -> Any:
        """A text that is too long stays in the browser."""
        call = """async ([name, argument, most]) => {
            const result = await __shapecrawl[name](argument);
            return result?.length > most ? null : result;
        }"""
        try:
            async with asyncio.timeout(self._settings.work_timeout):
                return await frame.evaluate(call, [name, argument, self._settings.max_body_bytes])
        except TimeoutError:
            seconds = self._settings.work_timeout
            raise RenderFailed(f"it hung for {seconds:g} s (SHAPECRAWL_WORK_TIMEOUT)") from None
