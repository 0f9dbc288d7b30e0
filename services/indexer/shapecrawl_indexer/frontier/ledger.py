"""Each partition's ledger: who writes its URLs, and which of them just now.

The store writes one row at a time, so a URL and the tallies that count it cannot change together. Before URLs
are written, the ledger names them and holds the tallies without them. Whoever finds such an entry reads those
URLs and adds them in, which is right however many of the writes have happened.

Taking a partition raises its epoch, and an entry is written only under the epoch that its writer took. So a
former owner is stopped before it writes a URL, or else learns afterwards that its write may have been missed.
"""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from shapecrawl_indexer.frontier.counters import Counters, Key, counts_of
from shapecrawl_runtime.bus.partitioning import Shard, slot_of
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_store.interface import Change, Store
from shapecrawl_store.tables import UrlRow
from shapecrawl_store.tables.frontier import LEDGERS, LedgerRow, Remainder

_TAKEN = "Another indexer has taken the same partitions."


@dataclass(slots=True)
class _Entry:
    urls: set[str] = field(default_factory=set)
    remainders: dict[tuple[str, str | None], Counter[str]] = field(default_factory=dict)


class Ledger:
    def __init__(self, store: Store, counters: Counters) -> None:
        self._store = store
        self._counters = counters
        self._count = 0
        self._open: dict[int, _Entry] = {}
        self.epochs: dict[int, int] = {}
        self.hosts: set[str] = set()
        """Those that are being written to."""

    @property
    def size(self) -> int:
        return sum(len(entry.urls) for entry in self._open.values())

    async def read(self, shard: Shard) -> dict[int, LedgerRow]:
        """Without those that were kept for another number of partitions."""
        rows = await self._store.get(LEDGERS, [str(partition) for partition in shard.partitions])
        return {int(row.id): row for row in rows.values() if row.partitions == shard.count}

    def untouched(self, rows: Iterable[LedgerRow]) -> set[int]:
        """The partitions that nobody has taken since we did."""
        return {int(row.id) for row in rows if row.epoch == self.epochs.get(int(row.id))}

    async def take(self, shard: Shard, rows: Collection[LedgerRow]) -> list[LedgerRow]:
        """Returns the entries that were left open. They stay so until `close`."""
        epochs = {int(row.id): max(row.epoch + 1, time.time_ns()) for row in rows}
        changes = [Change(row.id, {"epoch": epochs[int(row.id)]}, {"epoch": row.epoch}) for row in rows]
        if await self._store.update(LEDGERS, changes) < len(shard.partitions):
            raise Unavailable(_TAKEN)
        self._count, self.epochs = shard.count, epochs
        # Read again, since the last owner could write until now.
        left = [row for row in (await self.read(shard)).values() if row.remainders]
        self._open = {int(row.id): _Entry() for row in left}
        return left

    async def announce(self, pairs: Sequence[tuple[UrlRow | None, UrlRow]]) -> None:
        """Each row as it is stored, if it is, and the row that is about to be written or deleted."""
        partitions = set()
        for old, row in pairs:
            partition = row.slot % self._count
            entry = self._open.setdefault(partition, _Entry())
            if row.id not in entry.urls:
                entry.urls.add(row.id)
                partitions.add(partition)
                self.hosts.add(row.host)
                for where in (row.host, partition):
                    remainder = self._remainder(entry, (row.crawl, where))
                    if old:
                        remainder.subtract(counts_of(old))
        await self._write(partitions)

    async def announce_counts(self, host: str, crawls: Iterable[str]) -> None:
        """The host's tallies have been set anew in memory. No URL may be in the open entries."""
        partition = slot_of(host) % self._count
        entry = self._open.setdefault(partition, _Entry())
        self.hosts.add(host)
        for crawl in crawls:
            self._remainder(entry, (crawl, host))
            self._remainder(entry, (crawl, partition))
        await self._write([partition])

    async def guard(self, hosts: Collection[str]) -> None:
        """Before something else of these hosts is written that a later owner relies on."""
        self.hosts.update(hosts)
        partitions = {slot_of(host) % self._count for host in hosts} - self._open.keys()
        self._open |= {partition: _Entry() for partition in partitions}
        await self._write(partitions)

    async def close(self) -> None:
        """The tallies and the heads are stored."""
        self._open = {partition: _Entry() for partition in self._open}
        await self._write(self._open)
        self._open, self.hosts = {}, set()

    def _remainder(self, entry: _Entry, key: Key) -> Counter[str]:
        name = key[0], key[1] if isinstance(key[1], str) else None
        if name not in entry.remainders:
            entry.remainders[name] = self._counters[key].copy()
        return entry.remainders[name]

    async def _write(self, partitions: Collection[int]) -> None:
        changes = []
        for partition in partitions:
            entry = self._open[partition]
            remainders = [Remainder(*name, dict(counts)) for name, counts in entry.remainders.items()]
            fields = {"urls": list(entry.urls), "remainders": remainders}
            changes.append(Change(str(partition), fields, {"epoch": self.epochs[partition]}))
        if await self._store.update(LEDGERS, changes) < len(changes):
            raise Unavailable(_TAKEN)
