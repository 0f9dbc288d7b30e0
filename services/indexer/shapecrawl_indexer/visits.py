"""What a result does to its URL's row. The one place that decides on retries. No I/O."""

from dataclasses import replace

from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import ParsedPage
from shapecrawl_schemas.urls import Fetch, UrlStatus
from shapecrawl_store.tables import Queue, State, UrlRow

Result = ParsedPage | ExtractedShapes | UrlStatus

MOST_HOPS = 10
REVISIT_SECONDS = 7 * 86_400
_ATTEMPTS = 3
_ATTEMPTS_WHEN_THROTTLED = 8
_ENDS: dict[str, State] = {"refused": "refused", "filtered": "filtered", "gone": "gone", "failed": "failed"}


def waiting_queue(row: UrlRow) -> Queue:
    if row.fetched:
        return "revisits"
    return "images" if row.kind == "image" else "pages"


def after_result(row: UrlRow, result: Result, now: float, retry_delay: float) -> UrlRow:
    """The row with its visit closed."""
    closed = replace(row, visit=row.visit + 1)
    if isinstance(result, UrlStatus):
        if result.outcome == "deferred" or result.reason == "robots_unavailable":
            # The URL was never asked for, so it only waits for its host.
            closed.queue = waiting_queue(row)
            if not row.fetched and result.outcome != "deferred":
                closed.reason, closed.detail = result.reason, result.detail
            return closed
        if result.outcome == "failed" and result.retry and _may_retry(row, result):
            closed.failures += 1
            # Longer than the host's own back-off, so that its other URLs show whose fault it is.
            closed.queue, closed.due = "retry", now + retry_delay * 2**row.failures * 1.25
            if not row.fetched:
                closed.reason, closed.detail = result.reason, result.detail
            return closed
    closed.visits += 1
    closed.visited_at, closed.failures, closed.reason, closed.detail, closed.location = now, 0, "", "", None
    closed.queue, closed.due = "resting", now + REVISIT_SECONDS
    if result.fetch:
        closed.http_status = result.fetch.http_status
    if isinstance(result, UrlStatus):
        _end_without_content(closed, result)
    else:
        _note_content(closed, result)
    return closed


def _may_retry(row: UrlRow, status: UrlStatus) -> bool:
    return row.failures + 1 < (_ATTEMPTS_WHEN_THROTTLED if status.reason == "throttled" else _ATTEMPTS)


def _note_content(row: UrlRow, result: ParsedPage | ExtractedShapes) -> None:
    row.changes += row.fetched and row.body_hash != result.fetch.body_hash
    row.state, row.fetched = "fetched", True
    _note_validators(row, result.fetch)
    if isinstance(result, ParsedPage):
        row.kind, row.matches = result.kind, bool(result.relevance)
        if result.refusal:
            row.state, row.reason = "filtered", result.refusal[:64]
    else:
        row.kind = "image"


def _note_validators(row: UrlRow, fetch: Fetch) -> None:
    row.etag, row.last_modified, row.body_hash = fetch.etag, fetch.last_modified, fetch.body_hash


def _end_without_content(row: UrlRow, status: UrlStatus) -> None:
    if status.outcome == "unchanged":
        row.state = "fetched"
        if status.fetch and status.fetch.body_hash:
            _note_validators(row, status.fetch)
        return
    row.location = status.location
    if status.outcome == "redirected":
        row.state = "redirected"
    else:
        row.state, row.reason, row.detail = _ENDS[status.outcome], status.reason[:64], status.detail[:1000]
