"""Whether a URL is to be fetched, and if not, why. No I/O."""

import math
from collections.abc import Callable
from urllib.parse import unquote

from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.traps import Traps
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import Queue, UrlRow

USUAL_DETOUR = 5


def filtered(
    row: UrlRow, settings: CrawlSettings, traps: Traps, passes_over: Callable[[UrlRow], str], *, inside: bool
) -> UrlRow:
    """A waiting or skipped row in the queue where it now belongs: the same object if it is there."""
    obstacle = _obstacle(row, settings, traps, inside)
    if row.visits and row.state != "skipped":
        if obstacle and obstacle[1] in ("outside", "aside") and row.state != "queued":
            return transitions.left_alone(row, obstacle[1])
        return transitions.taken_back(row)
    if obstacle:
        return transitions.skipped(row, *obstacle)
    if row.kind == "page" and not (row.seed or row.ahead or row.fetched) and (cause := passes_over(row)):
        return transitions.skipped(row, "passed_over", "aside", cause)
    return transitions.admitted(row)


def bounds_of(settings: CrawlSettings) -> str:
    """Stands for the settings that put a row `aside`."""
    return row_id(repr((settings.max_depth, settings.exclude, settings.include, _longest_detour(settings))))


def _obstacle(row: UrlRow, settings: CrawlSettings, traps: Traps, inside: bool) -> tuple[str, Queue] | None:
    """Rows in `outside` and `aside` are looked at again when the crawl's bounds change."""
    if row.seed or (row.ahead and row.state == "queued"):
        return None
    page = row.kind == "page"
    if page and not inside:
        return "outside_scope", "outside"
    if row.refusal:
        return row.refusal[:64], "none"
    if page and settings.max_depth is not None and row.depth > settings.max_depth:
        return "too_deep", "aside"
    if any(holds(row.url, pattern) for pattern in settings.exclude):
        return "excluded", "aside"
    if page and settings.include and not any(holds(row.url, pattern) for pattern in settings.include):
        return "not_included", "aside"
    if not row.imported and traps.holds(row):
        return "trap", "none"
    if page and row.trail and not row.fetched and row.trail.detour > _longest_detour(settings):
        return "long_detour", "aside"
    return None


def _longest_detour(settings: CrawlSettings) -> float:
    if settings.max_detour is not None:
        return settings.max_detour
    # Whoever keeps the images of irrelevant pages wants those pages too.
    return math.inf if settings.match == "off" else USUAL_DETOUR


def holds(url: str, pattern: str) -> bool:
    """`*` stands for anything and a final `$` for the end. Escapes may be written or not."""
    return _holds(url, pattern) or ("%" in url and _holds(unquote(url), pattern))


def _holds(url: str, pattern: str) -> bool:
    # Searching piece by piece takes linear time, which a regular expression would not promise.
    *pieces, last = pattern.removesuffix("$").split("*")
    at = 0
    for piece in pieces:
        at = url.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return url[at:].endswith(last) if pattern.endswith("$") else last in url[at:]
