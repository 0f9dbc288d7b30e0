"""What a request says of who asks and from where: the Referer, the site's cookies and the user's login.

None of it leaves the fetcher but in a request.
"""

import time
from collections.abc import Iterable
from functools import lru_cache

from shapecrawl_fetcher.http.cookies import CookieJars
from shapecrawl_fetcher.http.credentials import Login
from shapecrawl_fetcher.http.responses import Head
from shapecrawl_web.urls import host_of, origin_of, resolve

# A page's images come one after another.
_resolved = lru_cache(maxsize=256)(resolve)


def referer(page: str | None, url: str) -> dict[str, str]:
    """The header, by browsers' default policy: strict-origin-when-cross-origin."""
    page = _resolved(page) if page else None
    if page is None or (page.startswith("https:") and not url.startswith("https:")):
        return {}
    return {"Referer": page if origin_of(page) == origin_of(url) else origin_of(page) + "/"}


class Identity:
    def __init__(self, logins: dict[str, Login]) -> None:
        self._logins = logins
        self._jars = CookieJars()

    def headers(self, url: str) -> dict[str, str]:
        login = self._logins.get(origin_of(url))
        headers = dict(login.headers) if login else {}
        if cookies := self.cookies(url):
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies)
        return headers

    def is_closed_to(self, url: str, origins: Iterable[str]) -> bool:
        """Whether a script from one of these origins would use the user's login, and is a stranger to it."""
        return origin_of(url) in self._logins and any(origin not in self._logins for origin in origins)

    def cookies(self, url: str) -> list[tuple[str, str]]:
        """A site may renew one of the user's cookies. If it clears it, the user's counts again."""
        pairs = self._jars.pairs(self._jar(url), url, time.time())
        login = self._logins.get(origin_of(url))
        if login is None:
            return pairs
        renewed = {name for name, value in pairs if value}
        given = [(name, value) for name, value in login.cookies if name not in renewed]
        return [pair for pair in pairs if pair[0] not in dict(given)] + given

    def hear(self, url: str, head: Head) -> None:
        if head.set_cookies:
            self._jars.keep(self._jar(url), url, head.set_cookies, time.time())

    def _jar(self, url: str) -> str:
        """A session that a login opened is as secret as the login, so it too stays with the origin."""
        origin = origin_of(url)
        return origin if origin in self._logins else host_of(url)
