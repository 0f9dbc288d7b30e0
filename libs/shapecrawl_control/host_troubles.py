"""Hosts that are ailing or that block us, whether or not they are on hold at the moment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from shapecrawl_control.host_tallies import tallies_on
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_store.interface import Above, In, Store
from shapecrawl_store.tables import HOSTS, URLS, HostRow

_MOST_HOSTS = 100_000
_UNFETCHED = ("page:queued", "page:failed:forbidden", "page:failed:challenge")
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
    own = await tallies_on(store, crawl, [trouble.host for trouble in troubles])
    return [trouble for trouble in troubles if trouble.host in own]


async def pages_denied(store: Store, config: CrawlConfig, troubles: Sequence[Trouble]) -> Counter[str]:
    """For each of the crawl's own sites that blocks us, the pages that were not fetched.

    A crawl of the whole web always meets some such sites, so there only the seeds' hosts are its own.
    """
    denied = {trouble.host for trouble in troubles if trouble.kind == "denied"}
    if denied and config.settings.scope == "web":
        where = {"seed": True, "crawl": config.name, "kind": "page", "host": In(denied)}
        denied = {host for (host,) in await store.count(URLS, where, by=["host"])}
    tallies = await tallies_on(store, config.name, denied)
    return +Counter(
        {host: sum(row.counts.get(name, 0) for name in _UNFETCHED) for host, row in tallies.items()}
    )
