"""How long 50 hosts take, with and without one host that asks for a 30 s delay and one that hangs.

The real command crawls servers on loopback at its default delay of 1 s. The time runs from the first request
to the last page of the 50, by the servers' own logs. It is long enough to span a delay and a timeout.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.support.product import embedded_environment
from tests.support.web import Request, Route, Site, Web

HOSTS = 50
PAGES = 40
CRAWL_DELAY = 30
TOLERANCE = 0.10
_PATIENCE = 300


def pages() -> dict[str, Route]:
    paths = [f"/{number}.html" for number in range(1, PAGES)]
    index = "".join(f'<a href="{path}">{path}</a>' for path in paths)
    return {"/": index, **{path: f"<title>{path}</title><p>The page {path}" for path in paths}}


def served(site: Site) -> list[Request]:
    return [request for request in list(site.log) if request.status == 200]


def crawl(seeds: list[Site], awaited: list[Site]) -> None:
    with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as folder:
        command = [sys.executable, "-m", "shapecrawl", "crawl", *(site.url() for site in seeds)]
        deadline = time.monotonic() + _PATIENCE
        with (
            Path(folder, "log").open("w+") as log,
            subprocess.Popen(
                command, env=embedded_environment(Path(folder, "data")), stdout=log, stderr=log
            ) as process,
        ):
            try:
                while True:
                    over = process.poll() is not None or time.monotonic() > deadline
                    if all(len({request.path for request in served(site)}) == PAGES for site in awaited):
                        return
                    if over:
                        log.seek(0)
                        sys.exit(f"The crawl left pages out:\n{log.read()[-2000:]}")
                    time.sleep(0.2)
            finally:
                process.terminate()


def measure(*, hindered: bool) -> float:
    with Web() as web:
        hindrances = []
        if hindered:
            slow = web.site({**pages(), "/robots.txt": f"User-agent: *\nCrawl-delay: {CRAWL_DELAY}"})
            hanging = web.site({"/": pages()["/"], "/robots.txt": "", "/*": Request.hang})
            hindrances = [slow, hanging]
        ordinary = [web.site(pages()) for _ in range(HOSTS)]
        crawl(hindrances + ordinary, ordinary)
        seconds = max(request.end for site in ordinary for request in served(site)) - web.log[0].start
        gap = min(min(site.gaps()) for site in ordinary)
        print(f"{'with' if hindered else 'without'} them: {seconds:.1f} s, least gap {gap:.3f} s")
        if hindered:
            hung = sum(request.status is None for request in hanging.log)
            if not hung or not slow.gaps():
                sys.exit("The two hosts were not asked enough to hinder anything.")
            print(f"  the slow host's least gap: {min(slow.gaps()):.1f} s; requests that hung: {hung}")
        return seconds


def main() -> None:
    alone = measure(hindered=False)
    change = measure(hindered=True) / alone - 1
    print(f"{HOSTS} hosts of {PAGES} pages: {change:+.1%}")
    if change > TOLERANCE:
        sys.exit(f"That is over {TOLERANCE:.0%}.")
