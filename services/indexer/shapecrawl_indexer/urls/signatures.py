"""Telling when a page has only signed an image's URL anew. No I/O.

Every site signs in its own way, so this goes by what changes between two visits: the same URL but for its
times and opaque tokens. A hash may also name the picture, and then a new one is another picture. So a token
that tells two images of the page apart is never taken for a signature.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from shapecrawl_web.urls import origin_of

_SIGNING = re.compile(
    r"x-(?:amz|goog|oss)-.*|.*(?:sig|signature|token|hmac|auth|auth_key)|exp|expires?|policy", re.IGNORECASE
)
_NAMING = re.compile(r"(?:.*_)?id|v|ver|version|url|src|file|name|path|img|image|photo", re.IGNORECASE)
_OPAQUE = re.compile(r"[0-9a-fA-F]{8,}|(?=.*[0-9A-Z]).{16,}")
_TIME = re.compile(r"(?:.*\D)?(?:[12]\d{9}(?:\d{3})?|20\d\d-?\d\d-?\d\dT\d\d.*)(?:\D.*)?|[67][0-9a-fA-F]{7}")
_FILE = re.compile(r".+\.(?:jpe?g|png|gif|webp|avif|svg|bmp|tiff?|heic|ico)", re.IGNORECASE)


class _Token(NamedTuple):
    name: str | None
    """None in the path."""
    value: str

    @property
    def signs(self) -> bool:
        return bool(self.name and _SIGNING.fullmatch(self.name))

    @property
    def is_a_time(self) -> bool:
        return len(self.value) <= 30 and bool(_TIME.fullmatch(self.value))


def is_signed(url: str) -> bool:
    tokens = _split(url)[1]
    return any(token.signs for token in tokens) or (_expires(tokens) and len(tokens) > 1)


def signed_anew(before: Collection[str], now: Collection[str]) -> dict[str, str]:
    """For each URL of a page that only has a new signature, the URL that it had before."""
    alike: defaultdict[str, tuple[dict[str, list[_Token]], ...]] = defaultdict(lambda: ({}, {}))
    if set(now).difference(before):
        for side, urls in enumerate((before, now)):
            for url in urls:
                frame, tokens = _split(url)
                alike[frame][side][url] = tokens
    former = {}
    for old, new in alike.values():
        if not old or not new:
            continue
        columns = zip(zip(*old.values(), strict=True), zip(*new.values(), strict=True), strict=True)
        changed = [set(earlier).isdisjoint(later) for earlier, later in columns]
        known = _told_apart(old.items(), changed)
        for lasting, url in _told_apart(new.items(), changed).items():
            if any(changed) and lasting in known and _only_signs(url, new[url], changed):
                former[url] = known[lasting]
    return former


def _told_apart(urls: Iterable[tuple[str, list[_Token]]], changed: Sequence[bool]) -> dict[object, str]:
    """Those that no other is like in the tokens that last."""
    alike: defaultdict[object, list[str]] = defaultdict(list)
    for url, tokens in urls:
        alike[tuple(token for token, passes in zip(tokens, changed, strict=True) if not passes)].append(url)
    return {lasting: some[0] for lasting, some in alike.items() if len(some) == 1}


def _only_signs(url: str, tokens: Sequence[_Token], changed: Sequence[bool]) -> bool:
    passing = [token for token, passes in zip(tokens, changed, strict=True) if passes]
    if _FILE.fullmatch(url.partition("?")[0]) and all(token.name is not None for token in passing):
        return True
    # Here a token might name the picture, so there is room for one signature and no more.
    unexplained = sum(not token.signs and not token.is_a_time for token in passing)
    if any(token.signs and not token.is_a_time for token in passing):
        return not unexplained and all(token.name is not None for token in passing)
    return unexplained == 1 and _expires(passing)


def _expires(tokens: Iterable[_Token]) -> bool:
    return any(
        token.is_a_time or (len(token.value) < 300 and _TIME.fullmatch(token.value)) for token in tokens
    )


def _split(url: str) -> tuple[str, list[_Token]]:
    """The URL with a gap for each token, and the tokens. The last part of its path is never one."""
    origin = origin_of(url)
    path, _, query = url.removeprefix(origin).partition("?")
    *folders, file = path.split("/")
    frame, tokens = [origin, file], []
    parts = [_Token(None, folder) for folder in folders]
    for pair in filter(None, query.split("&")):
        name, equals, value = pair.partition("=")
        parts.append(_Token(name, value) if equals else _Token("", name))
    for part in parts:
        names = _NAMING.fullmatch(part.name or "") or _FILE.fullmatch(part.value)
        if part.signs or (not names and _OPAQUE.fullmatch(part.value)):
            frame.append(f"{part.name}")
            tokens.append(part)
        else:
            frame.append(f"{part.name}={part.value}")
    return " ".join(frame), tokens
