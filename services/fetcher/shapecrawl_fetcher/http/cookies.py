"""The cookies that sites set, by RFC 6265, in memory only. No I/O.

A cookie goes back only to the host that set it, whatever its Domain, since other fetchers own other hosts.
"""

import math
import re
from collections import OrderedDict
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from shapecrawl_fetcher.http.responses import timestamp
from shapecrawl_web.urls import host_of

COOKIE_BYTES = 4096
# Many servers refuse a header of 8 KiB.
JAR_BYTES = 8000
JAR_COOKIES = 100
ALL_JARS_COOKIES = 20_000


@dataclass(frozen=True, slots=True)
class _Cookie:
    name: str
    value: str = field(repr=False)
    path: str
    secure: bool
    expires: float

    @property
    def size(self) -> int:
        return len(f"{self.name}={self.value}; ".encode())

    def covers(self, path: str) -> bool:
        return path == self.path or path.startswith(self.path.removesuffix("/") + "/")


class CookieJars:
    """When a jar is full its oldest cookie goes, and when all are, the jar that was longest unused."""

    def __init__(self, capacity: int = ALL_JARS_COOKIES) -> None:
        self._room = capacity
        self._jars: OrderedDict[str, list[_Cookie]] = OrderedDict()

    def pairs(self, jar: str, url: str, now: float) -> list[tuple[str, str]]:
        """The names and values to send, those of longer paths first."""
        if jar not in self._jars:
            return []
        self._jars.move_to_end(jar)
        path, secure = urlsplit(url).path, url.startswith("https:")
        sent = [c for c in self._jars[jar] if c.expires > now and c.covers(path) and (secure or not c.secure)]
        return [(cookie.name, cookie.value) for cookie in sorted(sent, key=lambda c: -len(c.path))]

    def keep(self, jar: str, url: str, set_cookies: list[bytes], now: float) -> None:
        new = [cookie for line in set_cookies if (cookie := _parse(line, url, now))]
        if not new:
            return
        old = self._jars.pop(jar, [])
        newest = {(cookie.name, cookie.path): cookie for cookie in (*old, *new)}
        kept = [cookie for cookie in newest.values() if cookie.expires > now][-JAR_COOKIES:]
        while sum(cookie.size for cookie in kept) > JAR_BYTES:
            del kept[0]
        if kept:
            self._jars[jar] = kept
        self._room += len(old) - len(kept)
        while self._room < 0:
            self._room += len(self._jars.popitem(last=False)[1])


def _parse(line: bytes, url: str, now: float) -> _Cookie | None:
    pair, *rest = line.decode(errors="surrogateescape").split(";")
    name, equals, value = (part.strip(" \t") for part in pair.partition("="))
    if len(line) > COOKIE_BYTES or not (name and equals and (name + value).isprintable()):
        return None
    attributes = {key.strip().lower(): text.strip() for key, _, text in (a.partition("=") for a in rest)}
    domain = attributes.get("domain", "").lower().removeprefix(".")
    if domain and not f".{host_of(url)}".endswith(f".{domain}"):
        return None
    secure = "secure" in attributes
    if secure and not url.startswith("https:"):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = urlsplit(url).path.rpartition("/")[0] or "/"
    if re.fullmatch(r"-?[0-9]+", attributes.get("max-age", "")):
        expires = now + float(attributes["max-age"])
    else:
        date = timestamp(attributes.get("expires", ""))
        expires = math.inf if date is None else date
    return _Cookie(name, value, path, secure, expires)
