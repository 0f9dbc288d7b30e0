"""The requests that `forum` and `breadth` need for 95% of the threads' pages of generated boards.

The product's parser and indexer crawl with a fake clock. With --live the real command crawls on loopback.
`forum` was developed on the styles `queries`, `paths`, `gallery` and `misleading`, with seeds 1 and 5.
"""

import argparse
import asyncio
import io
import math
import sys
from collections.abc import Callable, Sequence

from PIL import Image

from benchmarks.crawling.forum_web import STYLES, Board
from benchmarks.crawling.steering_crawls import Hunt, simulate
from benchmarks.support.servers import scratch
from benchmarks.support.verdicts import verdict
from tests.support.deployment import Deployment
from tests.support.web import Reply, Request, Route, Web, redirect

_ORIGIN = "http://board.test"
_SHARE = 0.95
THREADS = 60

Crawl = Callable[[str], list[str]]
"""Gives the paths that a strategy asks for, in order, with redirects and images."""


def simulated(board: Board) -> Crawl:
    def body_of(url: str) -> bytes | None:
        text = board.html(url.removeprefix(_ORIGIN))
        return text.encode() if text else None

    def location_of(url: str) -> str | None:
        path = board.redirect(url.removeprefix(_ORIGIN))
        return path and _ORIGIN + path

    hunt = Hunt("", body_of, {}, 2 * len(board), "host", location_of)

    def crawl(strategy: str) -> list[str]:
        haul = asyncio.run(simulate(hunt, [f"{_ORIGIN}/"], strategy=strategy))
        return [url.removeprefix(_ORIGIN) for url in haul.requests]

    return crawl


def served(board: Board) -> Callable[[Request], Route]:
    """Its images are too small to be traced."""
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "png")

    def answer(request: Request) -> Route:
        if request.path.endswith(".png"):
            return picture.getvalue()
        if location := board.redirect(request.path):
            return redirect(location)
        text = board.html(request.path)
        return Reply(text, headers={"Content-Type": "text/html"}) if text else Reply("Not found", 404)

    return answer


def live(board: Board) -> Crawl:
    def crawl(strategy: str) -> list[str]:
        with Web() as web, scratch() as folder:
            site, command = web.site({"/*": served(board)}), Deployment(folder, {"SHAPECRAWL_MODELS": "off"})
            command.run("crawl", site.url(), "--strategy", strategy, "--delay", 0, timeout=1200)
            return site.paths()

    return crawl


def needed(board: Board, requests: Sequence[str]) -> float:
    missing = set(board.thread_pages())
    spare = len(missing) - math.ceil(_SHARE * len(missing))
    for number, path in enumerate(requests, 1):
        missing.discard(path)
        if len(missing) <= spare:
            return number
    return math.inf


def compare(styles: Sequence[str], seed: int, threads: int, crawler: Callable[[Board], Crawl]) -> bool:
    print(
        f"\nBoards of {threads} threads: requests for {_SHARE:.0%} of the threads' pages, and until the end"
    )
    print(
        "style       thread pages  breadth  forum  share  breadth's end  forum's end  thread pages at the end"
    )
    worst = 0.0
    for style in styles:
        board = Board(style, seed, threads)
        crawl, pages = crawler(board), set(board.thread_pages())
        plain, ours = crawl("breadth"), crawl("forum")
        theirs, own = needed(board, plain), needed(board, ours)
        share = own / theirs if theirs < math.inf else math.inf
        worst = max(worst, share)
        print(
            f"{style:<11} {len(pages):>12}  {theirs:>7}  {own:>5}  {share:>5.0%}  {len(plain):>13}  "
            f"{len(ours):>11}  {len(pages.intersection(ours)) / len(pages):>23.1%}",
            flush=True,
        )
    return verdict(f"forum needs up to {worst:.0%} of breadth's requests; at most a third", worst <= 1 / 3)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks forums", description=__doc__)
    parser.add_argument("--live", action="store_true", help="crawl with the command, on loopback")
    parser.add_argument("--style", action="append", choices=STYLES, help="by default all")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--threads", type=int, default=THREADS)
    options = parser.parse_args()
    if not compare(
        options.style or [*STYLES], options.seed, options.threads, live if options.live else simulated
    ):
        sys.exit(1)
