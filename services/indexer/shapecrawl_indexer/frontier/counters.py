"""Counts of each crawl's URLs, kept for each host and for each partition by their owner."""

import operator
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakSet

from shapecrawl_runtime.bus.partitioning import Shard, slot_of
from shapecrawl_store.interface import AtMost, Change, In, Store, scan
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import TALLIES, TallyRow, UrlRow
from shapecrawl_store.tables.frontier import HOST_TALLIES, HostTallyRow, host_tally_id

Key = tuple[str, str | int]
"""A crawl, and a host or a partition."""

_MOST_HOST_TALLIES = 10_000
COUNTED = ("kind", "state", "reason", "fetched", "matches", "unshown", "placeholder", "hops", "rendering")
_counted = operator.attrgetter(*COUNTED)


def names_of(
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


def counts_of(row: UrlRow) -> dict[str, int]:
    return {**dict.fromkeys(names_of(*_counted(row)), 1), "bytes": row.size}


def count_alike(old: UrlRow, new: UrlRow) -> bool:
    return bool(_counted(old) == _counted(new)) and old.size == new.size


def tally_id(crawl: str, partition: int) -> str:
    return f"{crawl}/{partition}"


def partition_of(row: TallyRow) -> int:
    return int(row.id.rpartition("/")[2])


def host_tally(crawl: str, host: str, counts: Counter[str], epoch: int) -> HostTallyRow:
    queued = sum(urls for name, urls in counts.items() if name.partition(":")[2] == "queued")
    return HostTallyRow(host_tally_id(crawl, host), crawl, host, slot_of(host), dict(+counts), queued, epoch)


@dataclass(eq=False)
class Recount:
    """A host's URLs up to an id, counted afresh. It follows their changes while the rest are read.

    With no host it is the hosts' tallies up to an id, summed for each partition.
    """

    host: str | None
    up_to: str = ""
    counts: defaultdict[Key, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


class Counters:
    """The partitions' tallies are all in memory, and a host's is read when it is to change."""

    def __init__(self, store: Store, shard: Shard) -> None:
        self._store = store
        self._shard = shard
        self._of_partitions: defaultdict[Key, Counter[str]] = defaultdict(Counter)
        self._of_hosts: dict[Key, Counter[str]] = {}
        self._touched: set[Key] = set()
        self.crawls: set[str] = set()
        self.recounts: WeakSet[Recount] = WeakSet()
        """Those that are under way."""

    def __getitem__(self, key: Key) -> Counter[str]:
        return self._of_hosts[key] if isinstance(key[1], str) else self._of_partitions[key]

    async def load(self, shard: Shard, without: Collection[str]) -> None:
        rows = [row async for rows in scan(self._store, TALLIES) for row in rows if row.crawl not in without]
        self._shard, self.crawls = shard, {row.crawl for row in rows}
        self._of_partitions.clear()
        self.recounts.clear()
        self._of_hosts, self._touched = {}, set()
        for row in rows:
            if partition_of(row) in shard.partitions:
                self._of_partitions[row.crawl, partition_of(row)].update(row.counts)

    async def load_hosts(self, keys: Iterable[tuple[str, str]]) -> None:
        """Each is a crawl and a host."""
        missing = {host_tally_id(*key): key for key in set(keys) if key not in self._of_hosts}
        found = await self._store.get(HOST_TALLIES, missing)
        for row_id, key in missing.items():
            self._of_hosts[key] = Counter(found[row_id].counts if row_id in found else {})

    def put(self, key: Key, counts: Mapping[str, int]) -> None:
        (self._of_hosts if isinstance(key[1], str) else self._of_partitions)[key] = Counter(counts)
        self._touch(key)
        for sums in [recount for recount in self.recounts if recount.host is None]:
            self.recounts.discard(sums)

    def move(self, old: UrlRow, new: UrlRow) -> None:
        if not count_alike(old, new):
            self.count(old, -1)
            self.count(new, +1)
        # A revisit that changes no count is no activity, or a pass beside revisits would never be done.
        elif old.state == "queued":
            self._touch((old.crawl, old.slot % self._shard.count))

    def count(self, row: UrlRow, step: int) -> None:
        keys: list[Key] = [(row.crawl, row.host), (row.crawl, row.slot % self._shard.count)]
        tallies = [self[key] for key in keys]
        for recount in self.recounts or ():
            if recount.host == row.host and row.id <= recount.up_to:
                tallies.append(recount.counts[keys[0]])
            elif recount.host is None and host_tally_id(row.crawl, row.host) <= recount.up_to:
                tallies.append(recount.counts[keys[1]])
        for name, number in counts_of(row).items():
            for tally in tallies:
                tally[name] += step * number
        self._touched.update(keys)
        self.crawls.add(row.crawl)

    async def save(self, epochs: Mapping[int, int]) -> None:
        of_hosts, of_partitions, now = [], [], time.time()
        for crawl, where in self._touched:
            counts = self[crawl, where]
            if isinstance(where, str):
                of_hosts.append(host_tally(crawl, where, counts, epochs[self._shard.partition_of(where)]))
            else:
                of_partitions.append(
                    TallyRow(tally_id(crawl, where), crawl, dict(+counts), now, epochs[where])
                )
        await self._write(HOST_TALLIES, [row for row in of_hosts if row.counts])
        for row in of_hosts:
            if not row.counts:
                await self._store.delete(HOST_TALLIES, {"id": row.id, "epoch": AtMost(row.epoch)})
        await self._write(TALLIES, of_partitions)
        self._touched = set()
        if len(self._of_hosts) > _MOST_HOST_TALLIES:
            self._of_hosts = {}

    def own(self, crawl: str) -> Counter[str]:
        total: Counter[str] = Counter()
        for partition in self._shard.partitions:
            total.update(self._of_partitions.get((crawl, partition), {}))
        return total

    async def total(self, crawl: str) -> Counter[str]:
        """Over all indexers."""
        total = self.own(crawl)
        others = [tally_id(crawl, at) for at in range(self._shard.count) if at not in self._shard.partitions]
        for row in await self._store.find(TALLIES, {"id": In(others)}, limit=len(others)):
            total.update(row.counts)
        return total

    def _touch(self, key: Key) -> None:
        self._touched.add(key)
        self.crawls.add(key[0])

    async def _write(self, table: Table[R], rows: Sequence[R]) -> None:
        """Never over what a later owner has written."""
        changes = []
        for row in rows:
            fields = {name: value for name, value in table.fields_of(row).items() if name != "id"}
            changes.append(Change(row.id, fields, {"epoch": AtMost(fields["epoch"])}))
        if await self._store.update(table, changes) < len(changes):
            await self._store.insert(table, rows)
