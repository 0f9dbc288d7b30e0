"""Paths with `*` and a final `$`, as RFC 9309 matches them."""

import re
import string
from urllib.parse import quote, urlsplit

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPE = re.compile("%[0-9a-fA-F]{2}")


def normalised(path: str) -> str:
    def spelled(escape: re.Match[str]) -> str:
        character = chr(int(escape[0][1:], 16))
        return character if character in _UNRESERVED else escape[0].upper()

    return _ESCAPE.sub(spelled, quote(path, string.punctuation, errors="replace"))


def path_of(url: str) -> str:
    parts = urlsplit(url)
    return normalised((parts.path or "/") + (f"?{parts.query}" if parts.query else ""))


def matches(pattern: str, path: str) -> bool:
    """Both are normalised. It never backtracks, so no pattern is slow."""
    first, *rest = pattern.removesuffix("$").split("*")
    if not path.startswith(first):
        return False
    at = len(first)
    if pattern.endswith("$"):
        if not rest:
            return at == len(path)
        last = rest.pop()
        if not path.endswith(last, at):
            return False
        path = path[: len(path) - len(last)]
    for part in rest:
        at = path.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return True
