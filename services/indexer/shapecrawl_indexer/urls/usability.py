"""Whether an image URL is of use to the picture that it stands for. No I/O."""

from typing import Literal, get_args

from shapecrawl_schemas.fetch_reasons import UnreadableImage
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.tables import HostRow, UrlRow

Use = Literal["works", "awaited", "retried", "useless", "withheld", "redirects"]
"""A `useless` rendition gives way to the next. A `withheld` one stands for a picture that we may not take."""

# Any other reason, such as an opt-out or an operator's removal, is about the picture and not about its file.
_OF_THE_FILE = frozenset(
    (
        "robots",
        "address",
        "type",
        "empty",
        "format",
        "too_small",
        "too_big",
        "too_large",
        *get_args(UnreadableImage),
    )
)
_FAILURES_OF_A_HOST_THAT_IS_DOWN = 3
_OLD_SIGNATURES_IN_A_ROW = 2


def use_of(row: UrlRow) -> Use:
    if row.kind != "image" or row.placeholder or row.state in ("gone", "failed"):
        return "useless"
    if row.state == "queued":
        return "useless" if row.host_down else "retried" if row.visits else "awaited"
    if row.state in ("fetched", "redirected"):
        return "works" if row.state == "fetched" else "redirects"
    return "useless" if row.reason in _OF_THE_FILE else "withheld"


def has_turned(old: UrlRow, new: UrlRow) -> bool:
    """Whether a page that offers the URL may now need other renditions."""
    before, after = use_of(old), use_of(new)
    if before == after:
        return after == "redirects" and old.location != new.location
    return (before, after) != ("awaited", "works")


def is_down(host: HostRow) -> bool:
    """Its URLs may wait for days. A host that only asks us to slow down is not."""
    unreachable = host.failures >= _FAILURES_OF_A_HOST_THAT_IS_DOWN and host.held_for != "throttled"
    return unreachable or host.denied_since > 0


def is_for_an_old_signature(row: UrlRow, status: UrlStatus) -> bool:
    """Whether the server turned down a task whose URL has been signed anew since it went out."""
    answered = status.fetch is not None and status.fetch.http_status is not None and not status.retry
    bad = status.outcome in ("failed", "gone") or status.reason == "type"
    return row.outdated_task and row.failures < _OLD_SIGNATURES_IN_A_ROW and answered and bad
