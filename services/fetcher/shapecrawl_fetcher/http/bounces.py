"""Telling a loop of redirects from a round trip that sets a cookie. No I/O.

The indexer follows redirects, and so sees the loop. Only the fetcher knows whether another try would differ.
"""

from collections import OrderedDict

from shapecrawl_web.urls import host_of

ROUNDS = 3
_HOSTS = 2000
_URLS_OF_A_HOST = 64

Cookies = list[tuple[str, str]]


class Bounces:
    def __init__(self) -> None:
        # By host and a URL's hash: how often it has redirected, and a hash of the cookies last sent to it.
        self._hosts: OrderedDict[str, dict[int, tuple[int, int]]] = OrderedDict()

    def redirected(self, url: str, sent: Cookies) -> None:
        seen = self._hosts[host_of(url)] = self._hosts.pop(host_of(url), {})
        rounds, _ = seen.pop(hash(url), (0, 0))
        seen[hash(url)] = rounds + 1, hash(tuple(sent))
        if len(seen) > _URLS_OF_A_HOST:
            del seen[next(iter(seen))]
        if len(self._hosts) > _HOSTS:
            self._hosts.popitem(last=False)

    def served(self, url: str) -> None:
        """If the round trip has worked, it may be made again once the cookie has expired."""
        if hash(url) in self._hosts.get(host_of(url), ()):
            del self._hosts[host_of(url)]

    def worth_asking(self, url: str, target: str, cookies: Cookies) -> bool:
        """Whether a redirect's target has yet to be asked with the cookies that it would get now."""
        rounds, _ = self._hosts.get(host_of(url), {}).get(hash(url), (0, 0))
        _, sent = self._hosts.get(host_of(target), {}).get(hash(target), (0, None))
        return rounds <= ROUNDS and sent != hash(tuple(cookies))
