"""The state machine of a URL. Every change of a row's `state` and `queue` is made here. No I/O.

`state` is what we know of the URL, and `queue` is what happens to it next. Each function takes a row and
returns a new one, which `CrawlDb.change` writes. docs/internals/url-states.md has the diagram.

- A row in a ready queue (`ahead`, `images`, `pages`, `revisits`) can be issued. The highest `priority` goes
  first, and among equals the earliest `due`.
- A row in `leased`, `retry` or `resting` waits until `due`.
- A row in `outside` or `aside` waits for the crawl's bounds to change, and one in `none` for another link.
- An image in `reserve` waits until its section yields or the crawl is idle, and in `unsampled` for the first.
- `visit` moves on whenever the result of a task that is out must no longer count.
- An unshown row stays in `none`, whatever else happens to it.

Retries are decided in `after_result`.
"""

from collections.abc import Sequence
from typing import Any

from shapecrawl_indexer.urls.losses import Loss, is_held, is_sites_word
from shapecrawl_indexer.urls.losses import Result as Result
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import NOT_SAMPLED, OFF_TOPIC, UNJUDGED, ParsedPage
from shapecrawl_schemas.urls import Fetch, UrlStatus
from shapecrawl_store.tables import URLS, Queue, State, UrlRow
from shapecrawl_web.urls import canonical
from shapecrawl_web.usage import reservations

MOST_HOPS = 10
MOST_OBSERVATIONS = 40
REMOVED = "removed"
SIGNED_ANEW, UNSPELT = "signed_anew", "unspelt"
"""Why an answer is set aside and the URL is asked for again, with another spelling."""
BETWEEN_VISITS: tuple[Queue, ...] = ("resting", "revisits", "retry")

_ATTEMPTS = 3
_ATTEMPTS_WHEN_THROTTLED = 8
_ENDS: dict[str, State] = {"refused": "refused", "filtered": "filtered", "gone": "gone", "failed": "failed"}


def ready_queue(row: UrlRow) -> Queue:
    """Where the row stands when it is ready to be issued."""
    if row.ahead:
        return "ahead"
    if row.visits and row.state != "queued":
        return "revisits"
    return "images" if row.kind == "image" or row.sheet else "pages"


def enqueued(row: UrlRow) -> UrlRow:
    """Ready to be issued, in its former place: after a deferral, a retry's wait or a lease that ran out."""
    queue = ready_queue(row)
    if queue == "revisits":
        return _in(queue, row, priority=0, due=row.visited_at or 0)
    return _in(queue, row, due=row.found_at)


def leased(until: float) -> dict[str, object]:
    """The fields of a row whose task has gone out. They are written without reading the row again."""
    return {"queue": "leased", "due": until}


def admitted(row: UrlRow) -> UrlRow:
    """Nothing keeps the URL out of the crawl. The same object if it already stands where it should."""
    if row.state == "skipped":
        return enqueued(_with(row, state="queued", reason="", detail=""))
    return row if row.queue == ready_queue(row) else enqueued(row)


def skipped(row: UrlRow, reason: str, queue: Queue, detail: str = "") -> UrlRow:
    """A filter keeps the URL out. The same object if it already does so for this reason."""
    if (row.reason, row.queue) == (reason, queue):
        return row
    return _in(queue, row, state="skipped", reason=reason, detail=detail)


def put_off(row: UrlRow, *, for_good: bool) -> UrlRow:
    """An image is not in its section's sample."""
    return skipped(row, NOT_SAMPLED, "unsampled") if for_good else _in("reserve", row)


def unjudged(row: UrlRow) -> UrlRow:
    """Its image has come. The visit is closed by the verdict, which carries the next number."""
    return _in("none", row, visit=row.visit + 1, reason=UNJUDGED, detail="")


def left_alone(row: UrlRow, queue: Queue) -> UrlRow:
    """The bounds have narrowed. What was fetched is kept, and is only not visited again."""
    return row if row.queue == queue else _in(queue, row)


def taken_back(row: UrlRow) -> UrlRow:
    """The bounds include a visited URL again."""
    return _in("resting", row) if row.queue in ("outside", "aside") else row


def woken(row: UrlRow) -> UrlRow:
    """Its revisit is due, and the budget allows it."""
    return _in("revisits", row, priority=0)


def queued_again(row: UrlRow, priority: float = 0) -> UrlRow:
    """A URL that gave nothing gets another first visit: a seed given anew, a replay, or a block's end."""
    return enqueued(_with(_unvalidated(row), state="queued", reason="", detail="", priority=priority))


def unseeded(row: UrlRow) -> UrlRow:
    """An operator took back a seed that gave nothing. It stays known, like any link that led nowhere."""
    return row if row.state in ("queued", "fetched") else _with(row, seed=False)


def sent_ahead(row: UrlRow) -> UrlRow:
    """To be fetched in full before the crawl's other URLs, whatever the budget. Our copy stays meanwhile."""
    row = _with(_unvalidated(row), ahead=True, priority=0)
    return row if row.queue == "leased" else enqueued(row)


def unshown(row: UrlRow) -> UrlRow:
    """No page shows the image URL any more."""
    return _in("none", row, unshown=True, missing=False, missing_since=0, due=_next_visit(row))


def shown_again(row: UrlRow, min_revisit: float) -> UrlRow:
    row = _with(row, unshown=False)
    if row.state == "queued" or row.ahead:
        return enqueued(row)
    if row.state in ("fetched", "redirected"):
        return _in("resting", row)
    return _in("resting", row, due=min(row.due, (row.visited_at or 0) + min_revisit))


def copy_discarded(row: UrlRow) -> UrlRow:
    """Its image is no longer stored, so it has to be fetched as if for the first time."""
    return queued_again(_without_copy(row), priority=-row.depth)


def copy_removed(row: UrlRow, sha256: str) -> UrlRow:
    """An operator took its image out for good. The URL is still revisited, since it may give another."""
    fields = {"state": "filtered", "reason": REMOVED, "detail": "", "content_hash": sha256}
    return _in("resting", _without_copy(row), due=_next_visit(row), **fields)


def respelt(row: UrlRow, written: str, at: float, *, task_is_out: bool) -> UrlRow:
    """A page writes the image URL otherwise than before. What an earlier signature cost is made good."""
    if row.kind != "image" or at <= row.signed_at or written == row.written:
        return row
    signed = canonical(written or row.url) != canonical(row.written or row.url)
    row = _with(row, written=written, signed_at=at, outdated_task=signed and task_is_out)
    if not signed or task_is_out or row.queue not in BETWEEN_VISITS:
        return row
    if is_held(row) and row.reason:
        # At once, since this signature expires too. It keeps its validators.
        return enqueued(_with(row, ahead=True, priority=0))
    if row.state in ("gone", "failed") or (row.state, row.reason) == ("filtered", "type"):
        return queued_again(row, priority=-row.depth)
    return row


def held_up(row: UrlRow) -> UrlRow:
    """The host of an image that waits for its first visit is down."""
    return _with(row, host_down=True) if (row.kind, row.state) == ("image", "queued") else row


def after_result(
    row: UrlRow, result: Result, now: float, retry_delay: float, doubted: Loss | None = None
) -> UrlRow:
    """The row with its visit closed. If it now rests, the time of its next visit is still to be set.

    `doubted` is what the result would take away, if that is not yet believed.
    """
    if doubted and row.outdated_task:
        row = _with(row, missing_since=now)  # The newest signature has yet to be tried.
    row = _with(row, visit=row.visit + 1, outdated_task=False)
    if isinstance(result, UrlStatus):
        if result.outcome == "deferred":
            row.failures += result.reason == SIGNED_ANEW
            row.written = "" if result.reason == UNSPELT else row.written
            return enqueued(row)
        if result.reason == "robots_unavailable":
            # The URL was never asked for, so it only waits for its host.
            return enqueued(_explained(row, result))
        if result.outcome == "failed" and result.retry and _may_retry(row, result):
            # Longer than the host's own back-off, so that its other URLs show whose fault it is.
            wait = retry_delay * 2**row.failures * 1.25
            return _in("retry", _explained(row, result), failures=row.failures + 1, due=now + wait)
    closed = _visited(row, result, now, doubted)
    return _found_to_be_a_page(closed) if _is_a_linked_page(closed, result) else closed


def _is_a_linked_page(row: UrlRow, result: Result) -> bool:
    """A page at a URL that only an `<img>` names is no page of the site, but its notice of an error."""
    html = result.fetch is not None and "html" in result.fetch.content_type.lower()
    wanted = row.kind == "image" and row.linked and not (row.unshown or row.fetched)
    return wanted and html and (row.state, row.reason) == ("filtered", "type")


def _found_to_be_a_page(row: UrlRow) -> UrlRow:
    """A link's target was taken for an image. It starts afresh as a page, so the crawl's bounds apply."""
    page = _with(row, kind="page", visits=0, visited_at=None, http_status=None, written="", ranked_by="")
    return queued_again(_with(page, text="", observed_at=0), priority=-row.depth)


def _with(row: UrlRow, **fields: Any) -> UrlRow:
    """As `dataclasses.replace`, which takes five times as long over a row of so many fields."""
    new = UrlRow(*URLS.values_of(row))
    for name, value in fields.items():
        setattr(new, name, value)
    return new


def _in(queue: Queue, row: UrlRow, **fields: Any) -> UrlRow:
    new = _with(row, **fields)
    new.queue = "none" if new.unshown else queue
    return new


def _unvalidated(row: UrlRow) -> UrlRow:
    """With validators, the fetcher might only answer that nothing has changed."""
    return _with(row, etag=None, last_modified=None, body_hash=None)


def _without_copy(row: UrlRow) -> UrlRow:
    # The visit moves on, or a task that is out could still answer that nothing has changed.
    row = _with(_unvalidated(row), visit=row.visit + 1, content_hash=None, placeholder=False)
    return _with(row, missing=False, missing_since=0)


def _next_visit(row: UrlRow) -> float:
    """In the other queues it is due already, and `due` may be the end of a lease."""
    return row.due if row.queue in ("resting", "none") else 0


def _explained(row: UrlRow, status: UrlStatus) -> UrlRow:
    """A URL that still waits for its first visit says why."""
    return _with(row, reason=status.reason, detail=status.detail) if row.state == "queued" else row


def _visited(row: UrlRow, result: Result, now: float, doubted: Loss | None) -> UrlRow:
    closed = _in("resting", row, visits=row.visits + 1, visited_at=now, ahead=False, host_down=False)
    closed.failures, closed.reason, closed.detail = 0, "", ""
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
    if (closed.state, closed.location, closed.content_hash) != (row.state, row.location, row.content_hash):
        closed.placeholder = False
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
        row.rendering, row.detail = result.fetch.rendering or "", (result.fetch.render_problem or "")[:1000]
        if row.rendering == "incomplete":
            # The stored page may hold more, so no later answer must pass for the same.
            row.content_hash = None
        if result.refusal:
            row.state, row.reason = "filtered", result.refusal[:64]
    else:
        row.kind, row.subject = "image", " ".join(result.detectors or ())
        row.score = getattr(result, "score", None)


def _note_validators(row: UrlRow, fetch: Fetch) -> None:
    row.etag, row.last_modified, row.body_hash = fetch.etag, fetch.last_modified, fetch.body_hash
    row.reserved = reservations(fetch.directives) or None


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
    if status.reason == OFF_TOPIC:
        row.queue = "none"  # A revisit would only put the same picture to the model again.
    if status.reason == REMOVED and status.fetch:
        row.content_hash = status.fetch.body_hash


def _note_observation(before: UrlRow, row: UrlRow, at: float) -> None:
    if before.observed_at and before.state != "queued":
        changed = (before.state, before.content_hash) != (row.state, row.content_hash)
        row.changes += changed
        row.history = observed(before.history, at - before.observed_at, changed)
    row.observed_at = at


def observed(history: Sequence[float], seconds: float, changed: bool) -> list[float]:
    """A history is the seconds between visits, negative where nothing changed. A quiet run is one entry."""
    seconds = max(round(seconds, 3), 0.001)
    if not changed and history and history[-1] < 0:
        return [*history[:-1], round(history[-1] - seconds, 3)]
    return [*history, seconds if changed else -seconds][-MOST_OBSERVATIONS:]
