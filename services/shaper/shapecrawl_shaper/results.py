"""The two records that can end an image's task. Both fit their topic's limit."""

from shapecrawl_schemas.images import ExtractedShapes, FoundImage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import SHAPES_EXTRACTED, URLS_STATUS
from shapecrawl_schemas.urls import Fetch, UrlStatus
from shapecrawl_web.urls import host_of

# Shapes and thumbnails are bounded where they are made, at under 400 kB together. What came with
# the image is bounded here, since images.found takes far larger records than the topics after it.
MAX_TEXT = 16_384
_MAX_DETAIL = 500


def shapes_record(shapes: ExtractedShapes) -> Record:
    bounded = {
        "text": shapes.text[:MAX_TEXT],
        "path": shapes.path[-MAX_TEXT:],
        "page": _whole(shapes.page),
        "fetch": _bounded(shapes.fetch),
    }
    return encode(SHAPES_EXTRACTED, host_of(shapes.url), shapes.model_copy(update=bounded))


def failure_record(image: FoundImage, reason: str, detail: str, now: float) -> Record:
    status = UrlStatus(
        **image.reference(),
        outcome="failed",
        at=now,
        reason=reason,
        detail=detail[:_MAX_DETAIL],
        fetch=_bounded(image.fetch),
    )
    return encode(URLS_STATUS, host_of(image.url), status)


def _bounded(fetch: Fetch) -> Fetch:
    headers = {name: _whole(getattr(fetch, name)) for name in ("etag", "last_modified", "body_hash")}
    return fetch.model_copy(update=headers | {"content_type": fetch.content_type[:_MAX_DETAIL]})


def _whole(value: str | None) -> str | None:
    """Part of a URL or a validator is worse than none."""
    return value if len(value or "") <= MAX_TEXT else None
