"""What crawls in both modes have in common."""

import subprocess
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.support.web import LoopbackWeb
from scripts.chaos.outcome import Outcome
from scripts.chaos.site import Site
from tests.support.deployment import eventually

# Less than a lease, so that no trial passes by that safety net.
TIMEOUT_SECONDS = 240


class Trial(NamedTuple):
    outcome: Outcome
    problems: list[str]
    faults: int
    repeated: int
    """Requests."""


def crawl_arguments(web: LoopbackWeb, delay: float) -> list[object]:
    return ["crawl", f"{web.origin(0)}/0.html", "--scope", "web", "--delay", delay, "--min-revisit", 86_400]


def wait_for_share(
    web: LoopbackWeb,
    site: Site,
    share: float,
    crawl: subprocess.Popen[bytes],
    meanwhile: Callable[[], None] = lambda: None,
) -> None:
    asked: set[tuple[str, str]] = set()

    def reached() -> bool:
        meanwhile()
        assert crawl.poll() is None, "the crawl ended before all its faults"
        asked.update((hit.host, hit.path) for hit in web.log[len(asked) :])
        return len(asked) >= share * site.requests

    eventually(reached, TIMEOUT_SECONDS)
