"""What becomes of each request that one page makes. The browser itself never sends any."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from shapecrawl_renderer.resources import Answer, Resources
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.rendering import UnrenderedPage
from shapecrawl_web.urls import host_of, resolve

MOST_REQUESTS = 300
MOST_FOR_ONE_PATH = 30
MOST_BYTES = 64 * 2**20
_MOST_NOTED = 1000
_LONGEST_HEADERS = 16 * 1024

_KEPT = ("Script", "Stylesheet")
_FETCHED = (*_KEPT, "XHR", "Fetch", "Document")
_IMAGE_FILE = re.compile(r"[^?]*\.(?:jpe?g|png|gif|webp|avif|heic|bmp|tiff?)(?:\?|$)", re.IGNORECASE)
# The fetcher says who we are and how the bytes travel. Some servers take an override for another method.
_NOT_THE_PAGES = re.compile(
    r"cookie|user-agent|host|range|connection|accept-encoding|upgrade.*|(if|sec|proxy|content)-.*|.*method.*"
)
# No popups, forms, downloads, dialogs, plug-ins, workers or WebSockets.
_POLICY = (
    "sandbox allow-scripts allow-same-origin; connect-src http: https: data: blob:; worker-src 'none'; "
    "object-src 'none'"
)


@dataclass(frozen=True)
class Request:
    url: str
    method: str
    kind: str
    """Chromium's type of resource."""
    headers: dict[str, str]
    """With names in lower case."""
    top: bool
    """It comes from the page itself, and not from a frame."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


# It has a size and loads, so layouts hold and scripts that wait for an image go on.
_STAND_IN = Response(
    200,
    {"content-type": "image/svg+xml", "access-control-allow-origin": "*"},
    b'<svg xmlns="http://www.w3.org/2000/svg" width="400" height="300"/>',
)


class Traffic:
    def __init__(self, page: UnrenderedPage, html: str, resources: Resources, until: float) -> None:
        self.gap = ""
        """Why the page may show less than it should."""
        self.refusal = ""
        """The first request that is withheld for good. Most pages have some, and show all without them."""
        self.images: list[str] = []
        """Those that scripts fetched as data."""
        self.links: list[str] = []
        """Where the page tried to go."""
        self.open: Counter[str] = Counter()
        """Requests that await their answers, by kind."""
        self.active_at = time.monotonic()
        self._page = page
        self._html: str | None = html
        self._resources = resources
        self._until = until
        self._paths: Counter[str] = Counter()
        self._bytes = 0
        self._answers: dict[str, Answer] = {}
        # One at a time, as the fetcher takes them: it hands back those that wait long.
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def answer(self, request: Request) -> Response | None:
        """None makes the request fail."""
        url = resolve(request.url)
        if request.kind == "Document" and request.top:
            return self._navigation(url)
        if request.kind == "Image":
            return _STAND_IN
        if request.method == "OPTIONS" and "access-control-request-method" in request.headers:
            return _preflight(request)
        if url is None or not _is_needed(request):
            metrics.RENDER_REQUESTS.labels("withheld").inc()
            return None
        if request.method != "GET":
            metrics.RENDER_REQUESTS.labels("withheld").inc()
            self.refusal = self.refusal or f"{url[:200]} was not asked for: only GET is sent"
            return None
        if request.kind not in _KEPT and _IMAGE_FILE.match(url):
            return self._image(url)
        self.open[request.kind] += 1
        try:
            return await self._fetched(url, request)
        finally:
            self.open[request.kind] -= 1

    def _navigation(self, url: str | None) -> Response:
        if self._html is not None:
            html, self._html = self._html, None
            kind = "application/xhtml+xml" if "xhtml" in self._page.fetch.content_type else "text/html"
            headers = {"content-type": f"{kind}; charset=utf-8", "content-security-policy": _POLICY}
            return Response(200, headers, html.encode(errors="replace"))
        if url and len(self.links) < _MOST_NOTED:
            self.links.append(url)
        # The browser stays where it is, and the crawl takes the target as a link.
        return Response(204)

    def _image(self, url: str) -> Response:
        if len(self.images) < _MOST_NOTED:
            self.images.append(url)
        return _STAND_IN

    async def _fetched(self, url: str, request: Request) -> Response | None:
        answer = await self._within_limits(url, request)
        if answer is None:
            return None
        reply = answer.reply
        if reply.reason == "type":
            return self._image(url) if reply.headers.get("content-type", "").startswith("image/") else None
        if reply.reason:
            problem = f"{url[:200]} was not loaded: {reply.detail or reply.reason}"
            if reply.retry or (request.kind == "Script" and host_of(url) == host_of(self._page.url)):
                self.gap = self.gap or problem
            self.refusal = self.refusal or problem
        if reply.http_status is None:
            return None
        return Response(reply.http_status, {**reply.headers, "content-security-policy": _POLICY}, answer.body)

    async def _within_limits(self, url: str, request: Request) -> Answer | None:
        path = url.partition("?")[0]
        headers = {name: text for name, text in request.headers.items() if not _NOT_THE_PAGES.fullmatch(name)}
        too_long = sum(len(name) + len(text) for name, text in headers.items()) > _LONGEST_HEADERS
        # A page that polls would otherwise never come to rest.
        if too_long or (request.kind not in _KEPT and self._paths[path] >= MOST_FOR_ONE_PATH):
            self.refusal = self.refusal or f"{path[:200]} was asked for too often, or with too long headers"
            return None
        if self._paths.total() >= MOST_REQUESTS:
            self.gap = self.gap or f"it makes more than {MOST_REQUESTS} requests"
            return None
        self._paths[path] += 1
        async with self._turns[host_of(url)]:
            if url in self._answers:
                return self._answers[url]
            if self._bytes > MOST_BYTES:
                self.gap = self.gap or f"it loads more than {MOST_BYTES // 2**20} MB"
                return None
            if request.kind in _KEPT:
                answer = await self._resources.cached(self._page, url, headers, self._until)
            else:
                frame = request.kind == "Document"
                answer = await self._resources.fetch(self._page, url, headers, self._until, frame=frame)
            self._answers[url] = answer
            self._bytes += len(answer.body)
            self.active_at = time.monotonic()
            return answer


def _is_needed(request: Request) -> bool:
    """Chromium gives prefetches and streams of events the same type as data."""
    headers = request.headers
    aside = (
        "sec-purpose" in headers
        or "service-worker" in headers
        or headers.get("accept") == "text/event-stream"
    )
    return request.kind in _FETCHED and not aside


def _preflight(request: Request) -> Response:
    """Only GET follows, and its own answer still has to let the page read it."""
    allowed = {
        "access-control-allow-origin": request.headers.get("origin", "*"),
        "access-control-allow-headers": request.headers.get("access-control-request-headers", ""),
        "access-control-allow-credentials": "true",
    }
    return Response(204, allowed)
