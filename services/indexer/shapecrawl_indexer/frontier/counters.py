"""Counts of each crawl's URLs, kept for each partition by its owner."""

import operator
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables import TALLIES, URLS, TallyRow, UrlRow

_COUNTED = ("kind", "state", "reason", "fetched", "matches", "unshown", "placeholder", "hops", "rendering")
_counted = operator.attrgetter(*_COUNTED)


def _names(
    kind: str,
    state: str,
    reason: str,
    fetched: bool,
    matches: bool,
    unshown: bool,
    placeholder: bool,
    hops: int,
    rendering: str,
) -> Iterator[str]:
    if fetched:
        yield f"{kind}s_ever_fetched"
    if unshown:
        return
    if placeholder:
        # A removed picture counts as gone once, however many redirects follow.
        state, reason = "filtered" if hops else "gone", "placeholder"
    yield f"{kind}:{state}"
    if reason:
        yield f"{kind}:{state}:{reason}"
    if rendering and state == "fetched":
        yield f"pages_{rendering}"
    if matches:
        yield "matches"


class Counters:
    def __init__(self, store: Store, shard: Shard) -> None:
        self._store = store
        self._shard = shard
        self._counts: defaultdict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        self._touched: set[tuple[str, int]] = set()

    @property
    def crawls(self) -> set[str]:
        return {crawl for crawl, _ in self._counts}

    async def recount(self, without: Collection[str]) -> None:
        groups = await self._store.count(URLS, {"slot": self._shard}, by=("crawl", "slot", *_COUNTED))
        for (crawl, slot, *counted), number in groups.items():
            for name in _names(*counted):
                self._counts[crawl, slot % self._shard.count][name] += number
        sizes = await self._store.count(URLS, {"slot": self._shard}, by=("crawl", "slot"), summing="size")
        for (crawl, slot), size in sizes.items():
            self._counts[crawl, slot % self._shard.count]["bytes"] += size
        for key in [key for key in self._counts if key[0] in without]:
            del self._counts[key]
        # Also where no URL is left, after a purge or after partitions were added.
        crawls = self.crawls | {crawl for (crawl,) in await self._store.count(TALLIES, {}, by=["crawl"])}
        crawls -= set(without)
        self._touched = {(crawl, partition) for crawl in crawls for partition in self._shard.partitions}
        await self.save()

    def move(self, old: UrlRow, new: UrlRow) -> None:
        # A revisit that changes no count is no activity, or a pass beside revisits would never be done.
        if old.state == "queued" or _counted(old) != _counted(new) or old.size != new.size:
            self.count(old, -1)
            self.count(new, +1)

    def count(self, row: UrlRow, step: int) -> None:
        key = row.crawl, row.slot % self._shard.count
        counts = self._counts[key]
        for name in _names(*_counted(row)):
            counts[name] += step
        counts["bytes"] += step * row.size
        self._touched.add(key)

    async def save(self) -> None:
        touched, self._touched, now = self._touched, set(), time.time()
        rows = [TallyRow(_id(*key), key[0], dict(+self._counts[key]), now) for key in touched]
        await self._store.put(TALLIES, rows)

    def own(self, crawl: str) -> Counter[str]:
        total: Counter[str] = Counter()
        for partition in self._shard.partitions:
            total.update(self._counts.get((crawl, partition), {}))
        return total

    async def total(self, crawl: str) -> Counter[str]:
        """Over all indexers."""
        total = self.own(crawl)
        others = [_id(crawl, at) for at in range(self._shard.count) if at not in self._shard.partitions]
        for row in await self._store.find(TALLIES, {"id": In(others)}, limit=len(others)):
            total.update(row.counts)
        return total


def _id(crawl: str, partition: int) -> str:
    return f"{crawl}/{partition}"
