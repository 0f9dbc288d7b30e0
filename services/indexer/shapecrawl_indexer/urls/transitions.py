"""What a result does to its URL's row. The one place that decides on retries. No I/O."""

from dataclasses import replace

from shapecrawl_indexer.recrawl.change_rate import observed
from shapecrawl_indexer.urls.losses import Loss, is_held, is_sites_word
from shapecrawl_indexer.urls.losses import Result as Result
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import ParsedPage
from shapecrawl_schemas.urls import Fetch, UrlStatus
from shapecrawl_store.tables import Queue, State, UrlRow

MOST_HOPS = 10
REMOVED = "removed"
_ATTEMPTS = 3
_ATTEMPTS_WHEN_THROTTLED = 8
_ENDS: dict[str, State] = {"refused": "refused", "filtered": "filtered", "gone": "gone", "failed": "failed"}


def waiting_queue(row: UrlRow) -> Queue:
    if row.ahead:
        return "images"
    if row.visits and row.state != "queued":
        return "revisits"
    return "images" if row.kind == "image" else "pages"


def after_result(
    row: UrlRow, result: Result, now: float, retry_delay: float, doubted: Loss | None = None
) -> UrlRow:
    """The row with its visit closed. If it now rests, the time of its next visit is still to be set.

    `doubted` is what the result would take away, if that is not yet believed.
    """
    closed = replace(row, visit=row.visit + 1)
    if isinstance(result, UrlStatus):
        if result.outcome == "deferred" or result.reason == "robots_unavailable":
            # The URL was never asked for, so it only waits for its host.
            closed.queue = waiting_queue(row)
            if row.state == "queued" and result.outcome != "deferred":
                closed.reason, closed.detail = result.reason, result.detail
            return closed
        if result.outcome == "failed" and result.retry and _may_retry(row, result):
            closed.failures += 1
            # Longer than the host's own back-off, so that its other URLs show whose fault it is.
            closed.queue, closed.due = "retry", now + retry_delay * 2**row.failures * 1.25
            if row.state == "queued":
                closed.reason, closed.detail = result.reason, result.detail
            return closed
    closed.visits += 1
    closed.visited_at, closed.failures, closed.reason, closed.detail = now, 0, "", ""
    closed.queue, closed.ahead = "resting", False
    if result.fetch:
        closed.http_status, closed.size = result.fetch.http_status, row.size or result.fetch.size
        closed.changes_every = result.fetch.max_age or row.changes_every
    if doubted:
        closed.reason, closed.detail = doubted.reason[:64], doubted.detail[:1000]
        closed.missing, closed.missing_since = True, row.missing_since or now
        if isinstance(result, ParsedPage) and result.kind == row.kind:
            # What it added has been stored, so the former page must not pass for unchanged.
            closed.etag = closed.last_modified = closed.body_hash = closed.content_hash = None
        return closed
    if isinstance(result, UrlStatus) and _keeps_copy(row, result):
        closed.reason, closed.detail = (result.reason or result.outcome)[:64], result.detail[:1000]
        return closed
    closed.missing, closed.missing_since, closed.location = False, 0, None
    if isinstance(result, UrlStatus):
        _end_without_content(closed, result)
    else:
        _note_content(closed, result)
    _note_observation(row, closed, result.fetch.at if result.fetch else now)
    return closed


def is_same_page(row: UrlRow, page: ParsedPage) -> bool:
    """Whether the page is the stored one, but for clocks, tokens and adverts."""
    whole = page.part == 0 and page.last and not page.refusal and page.subject == row.subject
    return whole and row.state == "fetched" and page.content_hash == row.content_hash is not None


def _may_retry(row: UrlRow, status: UrlStatus) -> bool:
    return row.failures + 1 < (_ATTEMPTS_WHEN_THROTTLED if status.reason == "throttled" else _ATTEMPTS)


def _keeps_copy(row: UrlRow, status: UrlStatus) -> bool:
    return is_held(row) and status.outcome != "unchanged" and not is_sites_word(status)


def _note_content(row: UrlRow, result: ParsedPage | ExtractedShapes) -> None:
    row.state, row.fetched, row.content_hash = "fetched", True, result.fetch.body_hash
    _note_validators(row, result.fetch)
    if isinstance(result, ParsedPage):
        row.kind, row.matches, row.subject = result.kind, result.matches, result.subject
        row.content_hash = result.content_hash or row.content_hash
        if result.refusal:
            row.state, row.reason = "filtered", result.refusal[:64]
    else:
        row.kind, row.subject = "image", " ".join(result.detectors or ())


def _note_validators(row: UrlRow, fetch: Fetch) -> None:
    row.etag, row.last_modified, row.body_hash = fetch.etag, fetch.last_modified, fetch.body_hash


def _end_without_content(row: UrlRow, status: UrlStatus) -> None:
    if status.outcome == "unchanged":
        row.state = "fetched"
        if status.fetch and status.fetch.body_hash:
            _note_validators(row, status.fetch)
        return
    row.location, row.matches, row.content_hash = status.location, False, None
    if status.outcome == "redirected":
        row.state = "redirected"
    else:
        row.state, row.reason, row.detail = _ENDS[status.outcome], status.reason[:64], status.detail[:1000]
    if status.reason == REMOVED and status.fetch:
        row.content_hash = status.fetch.body_hash


def _note_observation(before: UrlRow, row: UrlRow, at: float) -> None:
    if before.observed_at and before.state != "queued":
        changed = (before.state, before.content_hash) != (row.state, row.content_hash)
        row.changes += changed
        row.history = observed(before.history, at - before.observed_at, changed)
    row.observed_at = at
