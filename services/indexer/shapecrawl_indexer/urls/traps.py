"""Telling endless sets of pages from long ones. No I/O.

A page is barren if it has no image and no keyword that is new to its host. Only links on barren pages
are suspect, so a gallery is followed for as long as it shows new images. Suspects are grouped into
families, and a family is given up after too many barren pages in a row. All this is kept in memory:
after a restart a trap is given its allowance again, but only if some of its URLs were still waiting.
"""

import re
from collections import Counter

from shapecrawl_indexer.urls.bloom_filter import Novelty
from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_schemas.pages import ParsedPage
from shapecrawl_store.tables import UrlRow

MOST_SEGMENTS = 30
MOST_REPEATS = 3
"""Of one path segment or one query parameter."""
BARREN_OPEN_ENDED = 150
"""For dates, queries and paths that grow."""
BARREN_NUMBERED = 20_000
LONGEST_BARREN_CHAIN = 600

_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"\b[^\W\d_]{2,}\b")
_DATED = re.compile(
    r"(?<!\d)[12]\d{3}(?:[-/_]\d\d?(?!\d)|(?:0\d|1[0-2])[0-3]\d(?!\d))|calend|[/?&](?:cal|date|day|week|month|year)[/=?]",
    re.IGNORECASE,
)
_OPEN_ENDED = "*"


class Traps:
    def __init__(self) -> None:
        self._words = Novelty()
        self._barren: BoundedCache[tuple[str, str], int] = BoundedCache(50_000)

    def observe(self, row: UrlRow, page: ParsedPage, *, new_images: bool) -> int:
        """Note a fetched page. Returns how many barren pages in a row end with it."""
        words = _WORD.findall(" ".join([page.title, *page.keywords]).lower())
        new_words = sum(self._words.meet((row.crawl, row.host, word)) for word in words)
        fruitful = new_words > 0 or new_images
        if row.visits:
            return 0  # A revisit finds little that is new, and is no sign of a trap.
        if row.family:
            key = row.crawl, row.family
            self._barren.put(key, 0 if fruitful else (self._barren.get(key) or 0) + 1)
        return 0 if fruitful else row.barren + 1

    def holds(self, row: UrlRow) -> bool:
        if repeats_itself(row.url):
            return True
        most = BARREN_OPEN_ENDED if row.family.startswith(_OPEN_ENDED) else BARREN_NUMBERED
        return bool(row.family) and (
            row.barren > LONGEST_BARREN_CHAIN or (self._barren.get((row.crawl, row.family)) or 0) >= most
        )


def repeats_itself(url: str) -> bool:
    """As when a relative link adds itself to the path at each step."""
    path, _, query = url.partition("?")
    segments, parameters = path.split("/")[3:], query.split("&")
    if len(segments) + len(parameters) <= MOST_REPEATS + 1:
        return False
    # Short ones are left out, since files are often spread over folders such as /0/0/0/0/.
    counts = Counter(piece for piece in (*segments, *parameters) if len(piece) > 2)
    return len(segments) > MOST_SEGMENTS or max(counts.values(), default=0) > MOST_REPEATS


def family_of(url: str, page: UrlRow) -> str:
    """The family of a link on a barren page."""
    shape, page_shape = _NUMBER.sub("0", url), _NUMBER.sub("0", page.url)
    path, _, query = shape.partition("?")
    numbered = shape == page_shape and query.count("=0") <= 1
    grows = path.count("/") > page_shape.partition("?")[0].count("/") and path.startswith(
        page_shape.partition("?")[0].rstrip("/")
    )
    open_ended = _DATED.search(url) or (not numbered and (query or (grows and page.family)))
    section = "/".join(path.split("/")[3:4])[:100]
    return f"{_OPEN_ENDED if open_ended else ''}{page.host}/{section}"
