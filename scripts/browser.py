"""`shapecrawl serve` and a browser to look at it, for the tests of the pages and the README's screenshot."""

import http.client
import itertools
import math
import random
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from scripts.servers import HOST, Server

Point = tuple[float, float]

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


class WebServer(Server):
    """An embedded `shapecrawl serve` that may crawl this machine."""

    def __init__(self, folder: Path, **variables: str) -> None:
        super().__init__(folder)
        data = {"SHAPECRAWL_DATA": str(self.folder / "data"), "SHAPECRAWL_ALLOW_NETS": "127.0.0.0/8"}
        embedded = {"SHAPECRAWL_KAFKA": "", "SHAPECRAWL_MONGO": ""}
        self.variables = data | embedded | {"SHAPECRAWL_LEAST_DELAY": "0"} | variables

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        return [sys.executable, "-m", "shapecrawl", "serve", "--port", str(self.port)]

    def _ready(self) -> bool:
        try:
            with closing(http.client.HTTPConnection(HOST, self.port, timeout=2)) as connection:
                connection.request("GET", "/api/v1/session")
                return connection.getresponse().status == 200
        except OSError:
            return False


@contextmanager
def served(folder: Path, gate: threading.Event | None = None) -> Iterator[str]:
    """From a thread, since Playwright takes up this one's event loop. Answers wait for `gate` to be set."""

    class Files(SimpleHTTPRequestHandler):
        def do_GET(self) -> None:
            if gate:
                gate.wait(60)
            super().do_GET()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer((HOST, 0), partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}/"
        finally:
            server.shutdown()


@contextmanager
def chromium(program: str | Path) -> Iterator[Browser]:
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=_OFFLINE)


def by_hand(corners: Sequence[Point], seed: int = 0) -> list[Point]:
    """A line that misses each corner a little and trembles between them."""
    shake = random.Random(seed)

    def near(x: float, y: float, spread: float) -> Point:
        return x + shake.uniform(-spread, spread), y + shake.uniform(-spread, spread)

    missed = [near(x, y, 0.04) for x, y in corners]
    line = [
        near(x + (u - x) * step / 3, y + (v - y) * step / 3, 0.012)
        for (x, y), (u, v) in itertools.pairwise(missed)
        for step in range(3)
    ]
    return [*line, missed[-1]]


def star_corners() -> list[Point]:
    """Tilted, within -1 to 1, and back to the first."""
    polar = ((0.45 if n % 2 else 1, math.radians(36 * n - 82)) for n in range(11))
    return [(radius * math.cos(angle), radius * math.sin(angle)) for radius, angle in polar]


def on_pad(page: Page, line: Sequence[Point]) -> list[Point]:
    """From -1 to 1, to the window's pixels."""
    box = page.get_by_role("img", name="Drawing area").bounding_box()
    assert box
    return [
        (box["x"] + box["width"] * (0.5 + 0.4 * x), box["y"] + box["height"] * (0.5 + 0.4 * y))
        for x, y in line
    ]


def draw(page: Page, line: Sequence[Point]) -> None:
    first, *rest = on_pad(page, line)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()
