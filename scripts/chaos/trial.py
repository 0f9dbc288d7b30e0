"""What crawls in both modes have in common."""

import subprocess
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.support.web import LoopbackWeb
from scripts.chaos.outcome import Outcome
from scripts.chaos.site import WATCHED, Site
from tests.support.deployment import Deployment, eventually

TIMEOUT_SECONDS = 240


class Trial(NamedTuple):
    outcome: Outcome
    problems: list[str]
    faults: int
    repeated: int
    """Requests."""
    rolled_back: int = 0
    """Documents."""


def crawl_arguments(web: LoopbackWeb, site: Site) -> list[object]:
    options = "--scope", "web", "--delay", site.delay, "--min-revisit", 86_400
    return ["crawl", f"{web.origin(0)}/0.html", *options, *("--render", "auto") * site.optional_services]


def add_watch(deployment: Deployment, *options: str) -> str:
    """Returns the secret of its webhook."""
    (picture := deployment.folder / "watched.png").write_bytes(WATCHED)
    search = "--image", picture, "--by", "shape", "--min-score", 0.99
    return str(deployment.run("watch", "add", "watched", *search, *options).stdout.strip())


def share_asked(web: LoopbackWeb, site: Site) -> float:
    asked = {(hit.host, hit.path) for hit in web.log[:] if hit.path.endswith((".html", ".png"))}
    return len(asked) / site.requests


def wait_for_share(
    web: LoopbackWeb,
    site: Site,
    share: float,
    crawl: subprocess.Popen[bytes],
    meanwhile: Callable[[], None] = lambda: None,
) -> None:
    def reached() -> bool:
        meanwhile()
        assert crawl.poll() is None, "the crawl ended before all its faults"
        return share_asked(web, site) >= share

    eventually(reached, TIMEOUT_SECONDS)
