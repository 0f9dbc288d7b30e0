"""Text for people: lengths of time, and text from the web made safe to show on a terminal."""

import json
import re
from collections.abc import Mapping
from typing import Any

_UNITS = (("years", 365 * 86_400), ("days", 86_400), ("h", 3600), ("min", 60))


def duration(seconds: float) -> str:
    name, size = next(((name, size) for name, size in _UNITS if seconds >= 2 * size), ("s", 1))
    amount = seconds / size
    return f"{amount:,.0f} {name}" if amount >= 9.95 or amount < 0.005 else f"{amount:.2g} {name}"


# C0, DEL, C1, line separators, overrides of the writing direction, and a file name's undecodable bytes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def json_line(document: Mapping[str, Any]) -> bytes:
    # The escapes that `harmless` writes are JSON's own, so a reader gets the text back unchanged.
    return harmless(json.dumps(document, ensure_ascii=False)).encode() + b"\n"
