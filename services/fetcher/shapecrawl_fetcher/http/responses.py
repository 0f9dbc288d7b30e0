"""What a response's status and headers mean. No I/O."""

import calendar
import re
import string
from collections.abc import Iterable
from email.utils import parsedate_tz
from urllib.parse import quote_from_bytes

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_schemas.urls import Task
from shapecrawl_web.urls import resolve

LONGEST_RETRY_AFTER = 7 * 86_400.0

_REDIRECTS = frozenset({300, 301, 302, 303, 307, 308})
_LASTING_SERVER_ERRORS = frozenset({501, 505})
_VALIDATOR = re.compile(r"[ -~]{1,512}")
_MAX_AGE = re.compile(r'(?:^|[ ,;])max-age="?([0-9]{1,10})', re.IGNORECASE)


class Head:
    """A response up to its body."""

    def __init__(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        self.status = status
        lines = [(name.lower(), value) for name, value in headers]
        self._lines, self._headers = lines, dict(lines)
        self.robots_tags = [value.decode("latin-1") for name, value in lines if name == b"x-robots-tag"]
        self.set_cookies = [value for name, value in lines if name == b"set-cookie"]
        self.media_type = self.header("content-type").partition(";")[0].partition(",")[0].strip().lower()
        self.size = sum(len(name) + len(value) + len(": \r\n") for name, value in lines)

    def header(self, name: str) -> str:
        return self._headers.get(name.encode(), b"").decode("latin-1").strip(" \t")

    def values(self, name: str) -> list[str]:
        """Of a header that may be repeated."""
        return [value.decode("latin-1") for one, value in self._lines if one == name.encode()]

    @property
    def length(self) -> int | None:
        """The bytes that will be sent, if the server says."""
        value = self.header("content-length")
        return int(value) if re.fullmatch("[0-9]{1,20}", value) else None

    @property
    def max_age(self) -> float | None:
        found = _MAX_AGE.search(self.header("cache-control"))
        return float(found[1]) if found else None

    def validator(self, name: str) -> str | None:
        value = self.header(name)
        return value if _VALIDATOR.fullmatch(value) else None

    def location(self, base: str) -> str | None:
        # Escaping keeps the bytes, in whatever encoding the server wrote them.
        reference = quote_from_bytes(self.header("location").encode("latin-1"), string.punctuation + " ")
        return resolve(reference, base) if reference else None

    def retry_after(self, now: float) -> float | None:
        """Seconds. A date is held against the server's own clock, which may be wrong."""
        value = self.header("retry-after")
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
            seconds = float(value)
        else:
            date = timestamp(value)
            if date is None:
                return None
            seconds = date - (timestamp(self.header("date")) or now)
        return min(max(seconds, 0.0), LONGEST_RETRY_AFTER)


def conditions(task: Task) -> dict[str, str]:
    """The headers that echo the task's validators."""
    echoed = {"If-None-Match": task.etag, "If-Modified-Since": task.last_modified}
    return {name: value for name, value in echoed.items() if value and _VALIDATOR.fullmatch(value)}


def outcome_of(head: Head, url: str, now: float, *, conditional: bool = False) -> FetchOutcome | None:
    """None if the body is the resource."""
    status, detail = head.status, f"HTTP {head.status}"
    if status in (204, 205):
        return FetchOutcome("filtered", "empty", detail)
    if 200 <= status < 300 and status != 206:
        return None
    if status == 304 and conditional:
        return FetchOutcome("unchanged", "not_modified")
    if status in _REDIRECTS:
        location = head.location(url)
        if location:
            return FetchOutcome("redirected", location=location)
        target = head.header("location")[:100]
        return FetchOutcome("failed", "bad_redirect", f"{detail} to {target!r}, which is no http(s) URL")
    if status in (404, 410):
        return FetchOutcome("gone", "not_found" if status == 404 else "gone", detail)
    if status in (429, 503):
        return FetchOutcome("failed", "throttled", detail, retry=True, wait=head.retry_after(now))
    if status == 401:
        return FetchOutcome(
            "failed", "forbidden", f"{detail}: it needs a valid login in SHAPECRAWL_CREDENTIALS"
        )
    if status in (403, 407, 451):
        return FetchOutcome("failed", "forbidden", detail)
    if 400 <= status < 500:
        return FetchOutcome("failed", "client_error", detail, retry=status in (408, 425))
    if 500 <= status < 600:
        return FetchOutcome("failed", "server_error", detail, retry=status not in _LASTING_SERVER_ERRORS)
    return FetchOutcome("failed", "bad_response", f"{detail} does not answer the request")


def timestamp(http_date: str) -> float | None:
    try:
        parts = parsedate_tz(http_date)
        return float(calendar.timegm(parts[:6]) - (parts[9] or 0)) if parts else None
    except (ValueError, OverflowError):
        return None
