"""Dates as people type them. They are in UTC unless they name an offset, and anything doubtful is refused."""

import contextlib
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from shapecrawl_schemas.errors import ShapecrawlError

_DAY = 86_400
_UNITS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), _DAY),
    **dict.fromkeys(("w", "week"), 7 * _DAY),
    "month": 30 * _DAY,
    **dict.fromkeys(("y", "year"), 365 * _DAY),
}
_AGO = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([a-z]+?)(?:(?<=[a-z]{2})s)?(?: ago)?")
_STAMP = re.compile(r"[0-9]{9,10}(\.[0-9]+)?")
_CLOCK = re.compile(
    r"[ t]([0-9]{1,2}:[0-9]{2})(:[0-9]{2})?(\.[0-9]+)? ?(z|utc|gmt|[-+ ][0-9]{2}:?[0-9]{2})?$"
)
_DAYS = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_MONTHS = ("%Y %m", "%B %Y", "%b %Y")


class Period(NamedTuple):
    """In seconds since 1970. `end` is the first moment that is not in it."""

    start: float
    end: float


def period_of(typed: str, now: float) -> Period:
    text = " ".join(typed.lower().split())
    if text in ("today", "yesterday"):
        start = now - now % _DAY - _DAY * (text == "yesterday")
        return Period(start, start + _DAY)
    if (ago := _AGO.fullmatch(text)) and ago[2] in _UNITS:
        moment = now - float(ago[1]) * _UNITS[ago[2]]
        return Period(moment, moment)
    if _STAMP.fullmatch(text):
        return Period(float(text), float(text) + (0.001 if "." in text else 1))
    try:
        start_at, end_at = _on_calendar(text)
    except (ValueError, OverflowError):
        raise ShapecrawlError(
            f"{typed!r} is not a clear date. "
            "Give 2026-03-01, 2026-03-01 14:30, 1 March 2026, yesterday, or a time ago such as 7d."
        ) from None
    return Period(start_at.timestamp(), end_at.timestamp())


def _on_calendar(text: str) -> tuple[datetime, datetime]:
    clock = _CLOCK.search(text)
    date = text[: clock.start()] if clock else text
    date = re.sub(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", r"\1 \2 \3", date)
    date = " ".join(re.sub(r"[-/.,]|(?<=[0-9])(st|nd|rd|th)\b", " ", date).split())
    day = _read(date, _DAYS)
    if day and clock:
        minutes, seconds, fraction, zone = clock.groups("")
        # An address's query turns a plus into a space.
        offset = "+0000" if zone in ("", "z", "utc", "gmt") else zone.replace(" ", "+")
        at = datetime.strptime(f"{day:%Y-%m-%d} {minutes}{seconds or ':00'}{offset}", "%Y-%m-%d %H:%M:%S%z")
        at += timedelta(seconds=float(fraction or 0))
        return at, at + timedelta(seconds=0.001 if fraction else 1 if seconds else 60)
    if day:
        return day, day + timedelta(days=1)
    if not clock and (month := _read(date, _MONTHS)):
        return month, (month + timedelta(days=31)).replace(day=1)
    if not clock and (year := _read(date, ("%Y",))):
        return year, year.replace(year=year.year + 1)
    raise ValueError(text)


def _read(text: str, layouts: tuple[str, ...]) -> datetime | None:
    for layout in layouts:
        with contextlib.suppress(ValueError):
            return datetime.strptime(text, layout).replace(tzinfo=UTC)
    return None
