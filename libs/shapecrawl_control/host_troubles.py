"""Hosts that are ailing or that block us, whether or not they are on hold at the moment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_store.interface import Above, In, NotIn, Store, Where
from shapecrawl_store.tables import HOSTS, URLS, HostRow, Queue

_MOST_HOSTS = 100_000
_DENIALS = ("forbidden", "challenge")
_ADVICE = {
    "ailing": "Much of it answers badly, so nothing is withdrawn and it is asked less often. "
    "If that lasts for SHAPECRAWL_GIVE_UP_HOURS, its answers are believed.",
    "denied": "It answers with 403s or bot challenges, so it is left alone. "
    "Ask its owner for access or raise --delay; the same `shapecrawl crawl` later fetches the rest.",
}


@dataclass(frozen=True)
class Trouble:
    host: str
    kind: Literal["ailing", "denied"]
    since: float
    advice: str

    @property
    def predicate(self) -> str:
        return "is ailing" if self.kind == "ailing" else "blocks the crawler"

    @property
    def sentences(self) -> str:
        return f"{self.host} {self.predicate}. {self.advice}"


def trouble_of(host: HostRow | None) -> Trouble | None:
    """A block comes first, since it needs the operator."""
    if host and host.denied_since:
        return Trouble(host.id, "denied", host.denied_since, _ADVICE["denied"])
    if host and host.ailing_since:
        return Trouble(host.id, "ailing", host.ailing_since, _ADVICE["ailing"])
    return None


async def all_troubles(store: Store) -> list[Trouble]:
    hosts: dict[str, HostRow] = {}
    for field in ("denied_since", "ailing_since"):
        # Not a scan, whose order would pass over the field's index.
        rows = await store.find(HOSTS, {field: Above(0)}, order=[field], limit=_MOST_HOSTS)
        hosts |= {row.id: row for row in rows}
    return [trouble for trouble in map(trouble_of, hosts.values()) if trouble]


async def troubles_of_crawl(store: Store, crawl: str) -> list[Trouble]:
    troubles = await all_troubles(store)
    if not troubles:
        return []
    where = {**_urls_on(crawl, troubles), "state": NotIn(["skipped"])}
    hosts = await store.count(URLS, where, by=["host"])
    return [trouble for trouble in troubles if (trouble.host,) in hosts]


def _urls_on(crawl: str, troubles: Sequence[Trouble]) -> Where:
    # Naming every queue lets the index reach the host.
    return {"crawl": crawl, "queue": In(get_args(Queue)), "host": In([one.host for one in troubles])}


async def pages_denied(store: Store, config: CrawlConfig, troubles: Sequence[Trouble]) -> Counter[str]:
    """For each of the crawl's own sites that blocks us, the pages that were not fetched.

    A crawl of the whole web always meets some such sites, so there only the seeds' hosts are its own.
    """
    denied = [trouble for trouble in troubles if trouble.kind == "denied"]
    if not denied:
        return Counter()
    where = {**_urls_on(config.name, denied), "kind": "page"}
    groups = await store.count(URLS, where, by=["host", "state", "reason", "seed"])
    seeded = {host for host, _, _, seed in groups if seed}
    pages: Counter[str] = Counter()
    for (host, state, reason, _), number in groups.items():
        is_own = config.settings.scope != "web" or host in seeded
        if is_own and (state == "queued" or (state == "failed" and reason in _DENIALS)):
            pages[host] += number
    return pages
