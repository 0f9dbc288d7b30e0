"""Whether an answer would take away something that we hold. No I/O.

A site that is down rarely says so. It answers 404, redirects, or serves one page or one picture at every
URL. So none of these is believed at first sight. A 410, robots.txt and an opt-out are, since nobody sends
them by accident.
"""

from collections.abc import Collection
from typing import NamedTuple

from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import OFF_TOPIC, ParsedPage
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import PageRow, UrlRow

Result = ParsedPage | ExtractedShapes | UrlStatus


class Loss(NamedTuple):
    reason: str
    detail: str
    lost: str
    """Equal for answers that lose the same thing, such as a banner that left every page."""
    instead: str = ""
    """Equal for answers that offer the same thing in its place. Empty if they offer nothing."""


def is_held(row: UrlRow) -> bool:
    return row.state == "fetched" or (row.state, row.kind) == ("redirected", "image")


def is_sites_word(status: UrlStatus) -> bool:
    """Not a failure, nor a refusal of our own."""
    if status.outcome in ("refused", "filtered"):
        return status.reason in ("robots", OFF_TOPIC) or bool(status.fetch and status.fetch.http_status)
    return status.outcome in ("gone", "redirected")


def is_opt_out(status: UrlStatus, opt_outs: Collection[str]) -> bool:
    return status.outcome in ("refused", "filtered") and status.reason in ("robots", *opt_outs)


def whole(row: UrlRow) -> str:
    """Stands for all that the URL gave. The images of one page come and go together, so they count as one."""
    return row_id(row.kind, (row.page or row.url) if row.kind == "image" else row.url)


def loss_of(row: UrlRow, result: Result, stored: PageRow | None, opt_outs: Collection[str]) -> Loss | None:
    """`stored` is what a page held so far. What a sitemap drops is told by `dropped_by_sitemap`."""
    if not is_held(row):
        return None
    if isinstance(result, UrlStatus):
        return None if is_opt_out(result, opt_outs) else _by_status(row, result)
    if isinstance(result, ExtractedShapes):
        if result.sha256 == row.content_hash:
            return None
        return Loss("replaced", "another image came in its place", whole(row), result.sha256[:24])
    if result.kind != row.kind:
        return Loss("replaced", f"a {result.kind} came in its place", whole(row))
    return _by_page(stored, result) if stored else None


def dropped_by_sitemap(row: UrlRow, last_part: ParsedPage) -> Loss:
    instead = row_id(row.url) if last_part.links or last_part.images else ""
    return Loss("images_missing", "it no longer names some of its images", whole(row), instead)


def _by_status(row: UrlRow, status: UrlStatus) -> Loss | None:
    if not is_sites_word(status):
        return None
    if status.outcome == "redirected":
        if status.location == row.location:
            return None
        # Without the query, in which a login page or an error page names where we came from.
        target = (status.location or "").partition("?")[0]
        return Loss("redirected", f"it redirects to {target}", whole(row), row_id(target))
    if status.fetch and status.fetch.http_status == 410:
        return None
    if status.fetch and status.fetch.body_hash and status.fetch.body_hash == row.content_hash:
        return None  # The file is the same, so it is the crawl's filters that changed.
    return Loss(status.reason or status.outcome, status.detail, whole(row))


def _by_page(stored: PageRow, page: ParsedPage) -> Loss | None:
    # An image under an opt-out is still named. A notice that is marked noindex names none of them.
    before, named = set(stored.images), {image.url for image in page.images}
    lost = before - named
    moves_on = bool(named - before) and 2 * len(lost) < len(before)
    if lost and not moves_on:
        share = "any" if lost == before else len(lost)
        return Loss(
            "images_missing", f"it no longer shows {share} of its images", _digest(lost), _digest(named)
        )
    links = {link.url for link in page.links}
    if stored.links and page.part == 0 and links.isdisjoint(stored.links):
        return Loss("links_missing", "it has none of its links", _digest(stored.links), _digest(links))
    return None


def _digest(urls: Collection[str]) -> str:
    return row_id(*sorted(urls)) if urls else ""
