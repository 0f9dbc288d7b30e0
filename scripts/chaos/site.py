"""The hosts that are crawled, and what their log says of the crawler's manners."""

import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from benchmarks.support.endless import prose
from benchmarks.support.web import Hit, host_name
from tests.support.pictures import blob_png

_PATH = re.compile(r"/(scripted/|)([0-9]+)\.(html|png|json)")
_picture = cache(blob_png)
_SHELL = b'<title>Scripted</title><div id="app"></div><script src="/app.js"></script>'
_SCRIPT = b"""const address = location.pathname.replace("html", "json");
fetch(address).then((answer) => answer.json()).then((data) => {
    document.getElementById("app").innerHTML = `<img src="${data.name}.${data.type}">`;
});"""
_SCRIPTED_PAGES = 4
WATCHED = _picture("watched")


@dataclass(frozen=True)
class Site:
    """Each page has an image URL of its own, shows a neighbour's too, and links to a forbidden page."""

    hosts: int
    pages_a_host: int
    delay: float
    """The crawl's. Each tenth host asks for half as much again."""
    optional_services: bool
    """Adds scripted pages. The hosts then share their pictures, since the model takes long over each."""

    @property
    def pages(self) -> int:
        return self.hosts * self.pages_a_host + len(self.scripted)

    @property
    def requests(self) -> int:
        return 2 * self.pages

    @property
    def pictures(self) -> int:
        shared = (self.pages_a_host + 1) // 2
        return shared + len(self.scripted) + 1 if self.optional_services else self.pages

    @property
    def scripted(self) -> list[tuple[int, int]]:
        """The host and number of each page that links to a scripted one. They span the crawl."""
        steps = range(_SCRIPTED_PAGES * self.optional_services)
        return [(step % self.hosts, step * self.pages_a_host // _SCRIPTED_PAGES) for step in steps]

    def shows_watched(self, at: int, number: int) -> bool:
        """One page of each host does."""
        return self.optional_services and number == 1 + at % (self.pages_a_host - 1)

    def __call__(self, origin: str, path: str) -> bytes | None:
        host, port = origin.removeprefix("http://").split(":")
        if path == "/robots.txt":
            wish = b"Crawl-delay: %g\n" % (1.5 * self.delay)
            return b"User-agent: *\nDisallow: /private/\n" + wish * _is_slow(host)
        if path == "/app.js":
            return _SCRIPT
        found = _PATH.fullmatch(path)
        if not found or int(found[2]) >= self.pages_a_host:
            return None
        at, number = [*map(host_name, range(self.hosts))].index(host), int(found[2])
        if found[1]:
            data = json.dumps({"name": number, "type": "png"}).encode()
            return {"html": _SHELL, "json": data, "png": _picture(path)}[found[3]]
        if found[3] == "html":
            return self._page(at, number, port)
        if self.shows_watched(at, number):
            return WATCHED
        return _picture(number // 2 if self.optional_services else host + path)

    def _page(self, at: int, number: int, port: str) -> bytes:
        host = host_name(at)
        others = [f"http://{host_name((3 * at + step) % self.hosts)}:{port}" for step in (1, 2, 3)]
        # Most pages have one way to them, so that a lost link shows.
        onward = [f"/{child}.html" for child in range(2 * number + 1, min(2 * number + 3, self.pages_a_host))]
        onward += [f"/scripted/{number}.html"] * ((at, number) in self.scripted)
        links = [*onward, f"/private/{number}.html", *(f"{other}/0.html" for other in others if not number)]
        anchors = "".join(f'<a href="{link}">on</a>' for link in links)
        images = f'<img src="/{number}.png" alt="{host}"><img src="{others[0]}/0.png">'
        text = prose(f"{host}/{number}.html", 60)
        return f"<title>{host} {number}</title><p>{text}</p>{images}{anchors}".encode()


def is_for_browser(path: str) -> bool:
    return path == "/app.js" or (path.startswith("/scripted/") and path.endswith(".json"))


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
    # A page that is rendered again asks for its script and data again.
    asked = Counter(
        (hit.host, hit.path) for hit in log if hit.path not in of_site and not is_for_browser(hit.path)
    )
    return asked - Counter(asked.keys())
