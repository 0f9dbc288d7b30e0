"""The answer to a task for an image that lay inside a page or a sheet, and needs no request. No I/O."""

import hashlib
from typing import cast

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.results import Result, check_filters
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.fetch_reasons import UnreadableImage
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import IMAGES_FOUND, URLS_STATUS
from shapecrawl_schemas.urls import Fetch, Task, UrlStatus
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.header import probe
from shapecrawl_web.urls import host_of


def inline_result(task: Task, crawl: CrawlSettings, now: float) -> Result:
    try:
        return _found(task, crawl, now)
    except FetchOutcome as ended:
        status = UrlStatus(
            **task.reference(), outcome=ended.outcome, at=now, reason=ended.reason, detail=ended.detail
        )
        return Result(encode(URLS_STATUS, host_of(task.url), status), ended.outcome, ended.reason)


def _found(task: Task, crawl: CrawlSettings, now: float) -> Result:
    if task.last_hash:
        raise FetchOutcome("unchanged", "same_hash")  # Its URL is made of its content.
    if not crawl.images:
        raise FetchOutcome("filtered", "no_images", "the crawl takes no images")
    if not task.body:
        raise FetchOutcome("filtered", "empty", "the file comes with its page, which has to be read again")
    try:
        image = probe(task.body)
    except ImageError as error:
        raise FetchOutcome("filtered", cast(UnreadableImage, error.reason), str(error)) from None
    check_filters(image.format, image.width, image.height, crawl)
    sha256 = hashlib.sha256(task.body).hexdigest()
    fetch = Fetch(at=now, size=len(task.body), body_hash=sha256)
    found = FoundImage(
        **task.reference(),
        **image._asdict(),
        sha256=sha256,
        fetch=fetch,
        page=task.page,
        text=task.text,
        page_reserved=task.page_reserved,
    )
    return Result(encode(IMAGES_FOUND, sha256, found, task.body), "image")
