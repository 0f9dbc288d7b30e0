"""Sizes, rates and times, as people type them. Anything doubtful is refused.

Pydantic's `ByteSize` is not used: it reads `1,5MB` as 1 byte, and `4.1M` as 4,099,999.
"""

import re

from shapecrawl_schemas.errors import ShapecrawlError

_NUMBER = r"(\d{1,15}(?:\.\d{1,9})?|\.\d{1,9})"
_BYTES = re.compile(rf"{_NUMBER}\s*(?:([kmgt])(i?))?(b|bits?|bytes?)?(?P<per_second>/s|ps)?", re.I)
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}
_STRETCH = re.compile(rf"{_NUMBER}\s*([a-z]+)\s*")
_LEAST_RATE, _MOST_RATE = 1000, 10**12


def is_off(typed: str) -> bool:
    return typed.strip().lower() == "off"


def parse_rate(typed: str) -> int:
    """0 stands for no cap."""
    if is_off(typed):
        return 0
    found = _BYTES.fullmatch(typed.strip())
    if not found:
        raise ShapecrawlError(f"{typed!r} is not a rate. Give bytes a second, as 500k or 1.5MB, or `off`.")
    if _reads_as_bits(found):
        raise ShapecrawlError(f"{typed!r} reads as bits. Give bytes a second, an eighth of that, as in 2MB.")
    rate = _bytes(found)
    if not _LEAST_RATE <= rate <= _MOST_RATE:
        raise ShapecrawlError(
            f"{typed!r} is {rate:,} bytes a second, and a cap lies between 1k and 1000GB. "
            "`off` lifts it, and `shapecrawl pause` stops all requests."
        )
    return rate


def parse_size(typed: str) -> int:
    found = _BYTES.fullmatch(typed.strip())
    if not found or found["per_second"]:
        raise ShapecrawlError(f"{typed!r} is not a size. Give bytes, as 500k or 1.5GB, or `off`.")
    if _reads_as_bits(found):
        raise ShapecrawlError(f"{typed!r} reads as bits. Give bytes, with a capital B, as in 2GB.")
    return _bytes(found)


def parse_seconds(typed: str) -> float:
    text = typed.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    stretches = _STRETCH.findall(text)
    if not stretches or _STRETCH.sub("", text) or any(unit not in _SECONDS for _, unit in stretches):
        raise ShapecrawlError(f"{typed!r} is not a time. Give 90, 90s, 10m, 2h, 1h30m or 1d, or `off`.")
    return sum(float(number) * _SECONDS[unit] for number, unit in stretches)


def _reads_as_bits(found: re.Match[str]) -> bool:
    _, prefix, _, unit, per_second = found.groups("")
    return unit.lower().startswith("bit") or (unit == "b" and (per_second == "ps" or prefix.isupper()))


def _bytes(found: re.Match[str]) -> int:
    number, prefix, binary, _, _ = found.groups("")
    unit: int = (1024 if binary else 1000) ** ("", "k", "m", "g", "t").index(prefix.lower())
    return round(float(number) * unit)
