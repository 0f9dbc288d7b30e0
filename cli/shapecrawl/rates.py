"""Bytes a second, as people type them."""

import re

from shapecrawl_runtime.errors import ShapecrawlError

_RATE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?|\.\d{1,9})\s*(?:([kmg])(i?))?(b|bits?|bytes?)?(/s|ps)?", re.I)
_LEAST, _MOST = 1000, 10**12


def parse_rate(typed: str) -> int:
    """0 stands for no cap."""
    if typed.strip().lower() == "off":
        return 0
    if not (found := _RATE.fullmatch(typed.strip())):
        raise ShapecrawlError(f"{typed!r} is not a rate. Give bytes a second, as 500k or 1.5MB, or `off`.")
    number, prefix, binary, unit, per_second = found.groups("")
    if unit.lower().startswith("bit") or (unit == "b" and (per_second == "ps" or prefix.isupper())):
        raise ShapecrawlError(f"{typed!r} reads as bits. Give bytes a second, an eighth of that, as in 2MB.")
    rate = round(float(number) * (1024 if binary else 1000) ** ("", "k", "m", "g").index(prefix.lower()))
    if not _LEAST <= rate <= _MOST:
        raise ShapecrawlError(
            f"{typed!r} is {rate:,} bytes a second, and a cap lies between 1k and 1000GB. "
            "`off` lifts it, and `shapecrawl pause` stops all requests."
        )
    return int(rate)
