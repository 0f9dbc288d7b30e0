"""Every reason that a fetcher gives for a task's outcome.

The fetcher's code is typed with these, and the metrics start a series for each. In an event the reason
stays a plain string, so that a reader accepts the reasons of a newer fetcher.
"""

from typing import Literal, NewType, get_args

Unchanged = Literal["not_modified", "same_hash"]
Gone = Literal["not_found", "gone"]
Refused = Literal["robots", "address"]
Deferred = Literal["host_busy", "expired", "not_running", "revoked", "unconfirmed"]
UnreadableImage = Literal["not_an_image", "bad_image", "too_large", "too_many_pixels"]
Filtered = Literal["type", "empty", "no_images", "format", "too_small", "too_big", UnreadableImage]
Failed = Literal[
    "dns",
    "connect",
    "tls",
    "timeout",
    "disconnected",
    "too_slow",
    "cut_off",
    "throttled",
    "forbidden",
    "challenge",
    "client_error",
    "server_error",
    "robots_unavailable",
    "bad_url",
    "bad_redirect",
    "bad_response",
    "bad_encoding",
]
OptOut = NewType("OptOut", str)
"""A word of SHAPECRAWL_OPT_OUTS, such as `noai`. It is a reason of `filtered`."""

FetchReason = Literal["", Unchanged, Gone, Refused, Deferred, Filtered, Failed] | OptOut

FETCH_REASONS: dict[str, tuple[str, ...]] = {
    "page": ("",),
    "image": ("",),
    "resource": ("",),
    "discovered": ("",),
    "redirected": ("",),
    "unchanged": get_args(Unchanged),
    "gone": get_args(Gone),
    "refused": get_args(Refused),
    "deferred": get_args(Deferred),
    "filtered": get_args(Filtered),
    "failed": get_args(Failed),
}
"""By outcome. `page` and `image` stand for a body that was passed on, `resource` for a renderer's answer."""
