"""Reading the counts of a crawl's URLs on each host. Hosts where it skipped every URL are left out.

A store from an earlier release has none until an indexer starts, and until then its URLs are counted.
"""

from collections import Counter, defaultdict
from collections.abc import Collection

from shapecrawl_store.interface import In, NotIn, Store, Where
from shapecrawl_store.tables import TALLIES, URLS
from shapecrawl_store.tables.frontier import HOST_TALLIES, HostTallyRow, host_tally_id

ALL = 2**31 - 2


async def tallies_on(store: Store, crawl: str, hosts: Collection[str]) -> dict[str, HostTallyRow]:
    """By host."""
    if not hosts:
        return {}
    if await _are_kept(store, crawl):
        rows = list((await store.get(HOST_TALLIES, [host_tally_id(crawl, host) for host in hosts])).values())
    else:
        rows = await _counted(store, crawl, {"host": In(hosts)})
    return {row.host: row for row in rows if row.admitted}


async def largest_backlogs(store: Store, crawl: str, limit: int) -> list[HostTallyRow]:
    """Equal ones by name."""
    if await _are_kept(store, crawl):
        where = {"crawl": crawl, "admitted": True}
        return await store.find(HOST_TALLIES, where, order=["-queued", "host"], limit=limit)
    return sorted(await _counted(store, crawl, {}), key=lambda row: (-row.queued, row.host))[:limit]


async def _are_kept(store: Store, crawl: str) -> bool:
    return all(row.epoch for row in await store.find(TALLIES, {"crawl": crawl}, limit=ALL))


async def _counted(store: Store, crawl: str, where: Where) -> list[HostTallyRow]:
    where = {**where, "crawl": crawl, "state": NotIn(["skipped"]), "unshown": NotIn([True])}
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    queued: Counter[str] = Counter()
    groups = await store.count(URLS, where, by=("host", "kind", "state", "reason"))
    for (host, kind, state, reason), urls in groups.items():
        counts[host][f"{kind}:{state}"] += urls
        if reason:
            counts[host][f"{kind}:{state}:{reason}"] += urls
        if state == "queued":
            queued[host] += urls
    return [HostTallyRow("", crawl, host, 0, dict(counts[host]), queued[host]) for host in counts]
