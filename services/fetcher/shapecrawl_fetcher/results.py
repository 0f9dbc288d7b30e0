"""The one record that answers a task. No I/O."""

import hashlib
from typing import NamedTuple, cast

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.fetch import Visit
from shapecrawl_fetcher.http.sniffing import SNIFF_BYTES, is_html, may_be_image
from shapecrawl_fetcher.politeness.x_robots_tag import check_image
from shapecrawl_fetcher.rendering import page_record, reply_record
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.fetch_reasons import FetchReason, UnreadableImage
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.pages import RawPage
from shapecrawl_schemas.records import BadRecord, Record, encode
from shapecrawl_schemas.topics import IMAGES_FOUND, URLS_STATUS
from shapecrawl_schemas.urls import Discovery, Fetch, Task, UrlStatus
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.header import format_name, probe
from shapecrawl_web.urls import canonical_link, host_of


class Result(NamedTuple):
    record: Record
    outcome: str
    reason: FetchReason = ""


def unusable(task: Task) -> BadRecord:
    return BadRecord(f"{task.url[:100]!r} is not a whole URL that starts with http:// or https://")


def seed_result(seed: Task, now: float) -> Result:
    url = canonical_link(seed.url.lstrip("\ufeff"))
    if url is None:
        raise unusable(seed)
    discovery = Discovery(seed=True, kind=seed.kind)
    status = UrlStatus(url=url, crawl=seed.crawl, outcome="discovered", at=now, discovery=discovery)
    return Result(encode(URLS_STATUS, host_of(url), status), "discovered")


def visit_result(visit: Visit, crawl: CrawlSettings, now: float) -> Result:
    if visit.ticket.task.resource:
        return Result(reply_record(visit, now), "resource")
    fetch = _fetch(visit, now)
    if visit.ended:
        return _status(visit, visit.ended, fetch, now)
    assert fetch
    try:
        return _body(visit, fetch, crawl)
    except FetchOutcome as ended:
        return _status(visit, ended, fetch, now)


def _body(visit: Visit, fetch: Fetch, crawl: CrawlSettings) -> Result:
    assert visit.transfer and visit.transfer.head and fetch.body_hash
    task, body = visit.ticket.task, visit.body
    if fetch.body_hash == task.last_hash and not visit.opt_outs and not visit.reserved_anew:
        raise FetchOutcome("unchanged", "same_hash")
    try:
        image = probe(body) if task.kind != "sitemap" and may_be_image(body) else None
    except ImageError as error:
        # Text may start as an image does: "BMW".
        if not visit.wanted.is_document(visit.transfer.head.media_type, body):
            # Reading a header runs no detector, so their reasons cannot come up.
            raise FetchOutcome("filtered", cast(UnreadableImage, error.reason), str(error)) from None
        image = None
    if image is None:
        if task.sheet and is_html("", body[:SNIFF_BYTES]):
            raise FetchOutcome("filtered", "type", "a page came in the style sheet's place")
        if visit.opt_outs and task.kind == "page":
            fetch = _under_opt_outs(fetch, visit.opt_outs)
        page = RawPage(**task.reference(), kind=task.kind, sheet=task.sheet, fetch=fetch)
        return Result(page_record(page, visit, crawl), "page")
    if not visit.wanted.images:
        raise FetchOutcome("filtered", "type", "it is an image, and the crawl takes none")
    check_image(visit.opt_outs)
    check_filters(image.format, image.width, image.height, crawl)
    found = FoundImage(
        **task.reference(),
        **image._asdict(),
        sha256=fetch.body_hash,
        fetch=fetch,
        page=task.page,
        text=task.text,
        page_reserved=task.page_reserved,
    )
    return Result(encode(IMAGES_FOUND, found.sha256, found, body), "image")


def _under_opt_outs(fetch: Fetch, opt_outs: list[str]) -> Fetch:
    """The same body must not pass for unchanged once the header's opt-outs change."""
    digest = hashlib.sha256(" ".join([str(fetch.body_hash), *sorted(opt_outs)]).encode()).hexdigest()
    return fetch.model_copy(update={"body_hash": digest, "etag": None, "last_modified": None})


def check_filters(image_format: str, width: int, height: int, crawl: CrawlSettings) -> None:
    names = [name.strip(" .").lower() for name in crawl.formats]
    if names and image_format not in map(format_name, names):
        raise FetchOutcome(
            "filtered", "format", f"it is {image_format}, and the crawl takes {', '.join(names)}"
        )
    if image_format == "svg":
        return  # It can be drawn at any size.
    if min(width, height) < crawl.min_size:
        raise FetchOutcome("filtered", "too_small", f"{width} x {height} pixels is under {crawl.min_size}")
    if crawl.max_size and min(width, height) > crawl.max_size:
        raise FetchOutcome("filtered", "too_big", f"{width} x {height} pixels is over {crawl.max_size}")


def _status(visit: Visit, ended: FetchOutcome, fetch: Fetch | None, now: float) -> Result:
    if fetch and fetch.directives and ended.outcome != "unchanged" and ended.reason not in visit.opt_outs:
        # They may be those of a page that stands in for the resource.
        fetch = fetch.model_copy(update={"directives": None})
    status = UrlStatus(
        **visit.ticket.task.reference(),
        outcome=ended.outcome,
        at=now,
        reason=ended.reason,
        detail=ended.detail[:500].encode(errors="replace").decode(),
        fetch=fetch,
        location=ended.location,
        ask_again=ended.ask_again,
        retry=ended.retry,
        not_before=None if ended.wait is None else now + ended.wait,
    )
    return Result(encode(URLS_STATUS, host_of(visit.url), status), ended.outcome, ended.reason)


def _fetch(visit: Visit, now: float) -> Fetch | None:
    task, transfer, ended = visit.ticket.task, visit.transfer, visit.ended
    if ended and ended.outcome == "deferred":
        return None if visit.crawl_delay is None else Fetch(at=now, crawl_delay=visit.crawl_delay)
    if transfer is None or transfer.started_at is None or (ended and ended.outcome == "refused"):
        return None if visit.sitemaps is None else Fetch(at=now, sitemaps=visit.sitemaps)
    fetch = Fetch(
        at=transfer.started_at,
        seconds=max(transfer.seconds, 0),
        crawl_delay=visit.crawl_delay,
        sitemaps=visit.sitemaps,
    )
    # What robots.txt answered says nothing of the URL itself.
    head = transfer.head
    if not visit.allowed or head is None:
        return fetch
    answer: dict[str, object] = {
        "http_status": head.status,
        "content_type": head.header("content-type")[:200],
        "directives": visit.directives or None,
        "max_age": head.max_age,
    }
    etag, last_modified = head.validator("etag"), head.validator("last-modified")
    if ended is None:
        digest = hashlib.sha256(visit.body).hexdigest()
        answer.update(size=len(visit.body), body_hash=digest, etag=etag, last_modified=last_modified)
    elif ended.outcome == "unchanged":
        etag, last_modified = etag or task.etag, last_modified or task.last_modified
        answer.update(body_hash=task.last_hash, etag=etag, last_modified=last_modified)
    return fetch.model_copy(update=answer)
