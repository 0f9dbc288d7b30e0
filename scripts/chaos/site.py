"""The hosts that are crawled, and what their log says of the crawler's manners."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from benchmarks.support.endless import prose
from benchmarks.support.web import Hit, host_name
from tests.support.pictures import blob_png

_PATH = re.compile(r"/([0-9]+)\.(html|png)")
_picture = cache(blob_png)


@dataclass(frozen=True)
class Site:
    """Each page has an image of its own, shows a neighbour's too, and links to a forbidden page."""

    hosts: int
    pages_a_host: int
    delay: float
    """The crawl's. Each tenth host asks for half as much again."""

    @property
    def requests(self) -> int:
        return 2 * self.hosts * self.pages_a_host

    def __call__(self, origin: str, path: str) -> bytes | None:
        host, port = origin.removeprefix("http://").split(":")
        if path == "/robots.txt":
            wish = b"Crawl-delay: %g\n" % (1.5 * self.delay)
            return b"User-agent: *\nDisallow: /private/\n" + wish * _is_slow(host)
        found = _PATH.fullmatch(path)
        if not found:
            return None
        number = int(found[1])
        if number >= self.pages_a_host:
            return None
        if found[2] == "png":
            return _picture(host + path)
        at = [*map(host_name, range(self.hosts))].index(host)
        others = [f"http://{host_name((3 * at + step) % self.hosts)}:{port}" for step in (1, 2, 3)]
        # Most pages have one way to them, so that a lost link shows.
        onward = [f"/{child}.html" for child in range(4 * number + 1, min(4 * number + 5, self.pages_a_host))]
        links = [*onward, f"/private/{number}.html", *(f"{other}/0.html" for other in others if not number)]
        anchors = "".join(f'<a href="{link}">on</a>' for link in links)
        images = f'<img src="/{number}.png" alt="{host}"><img src="{others[0]}/0.png">'
        return f"<title>{host} {number}</title><p>{prose(host + path, 60)}</p>{images}{anchors}".encode()


def _is_slow(host: str) -> bool:
    return host.endswith("5")


def bad_manners(log: Sequence[Hit], delay: float, wakings: Sequence[float] = ()) -> Iterator[str]:
    """A fetcher that wakes may have been about to send one request to each host."""
    by_host = defaultdict(list)
    for hit in log:
        by_host[hit.host].append(hit)
        if hit.path.startswith("/private/"):
            yield f"{hit.host}{hit.path} is forbidden, and was asked for"
    for host, hits in by_host.items():
        if hits[0].path != "/robots.txt":
            yield f"{host} was asked for {hits[0].path} before its robots.txt"
        excused = {next((hit for hit in hits if hit.at >= waking), None) for waking in wakings}
        for before, after in itertools.pairwise(hit for hit in hits if hit not in excused):
            # Nobody who asks for robots.txt need know its delay yet.
            least = 1.5 * delay if _is_slow(host) and after.path != "/robots.txt" else delay
            if after.at - before.at < least:
                yield f"{host} was asked for {after.path} {after.at - before.at:.3f} s after {before.path}"


def repeats(log: Sequence[Hit]) -> Counter[tuple[str, str]]:
    """How often each host and path was asked for again."""
    of_site = "/robots.txt", "/.well-known/tdmrep.json"  # Each new owner of a host reads these.
    asked = Counter((hit.host, hit.path) for hit in log if hit.path not in of_site)
    return asked - Counter(asked.keys())
