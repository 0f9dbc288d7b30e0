"""The one way to write URL rows, which keeps the frontier and the counters in step with the store.

A row is written only if its visit number is still the one that was read, and memory changes only after the
write. After a fault, `load` reads again the hosts that were touched since the last `save`.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from shapecrawl_indexer.frontier.counters import Counters, count_alike
from shapecrawl_indexer.frontier.heads import Heads
from shapecrawl_indexer.frontier.hosts import Hosts
from shapecrawl_indexer.frontier.ledger import Ledger
from shapecrawl_indexer.frontier.passes import Passes
from shapecrawl_indexer.frontier.rebuild import rebuild, written_by_earlier_release
from shapecrawl_indexer.frontier.scheduler import Frontier, Lease
from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.usability import has_turned
from shapecrawl_runtime.bus.partitioning import Shard, slot_of
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.interface import Change, In, Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import READY_QUEUES, RECHECKS, URLS, RecheckRow, UrlRow
from shapecrawl_store.tables.frontier import HOST_TALLIES, RECOUNTS, LedgerRow, RecountRow

T = TypeVar("T")

_ALL = 1_000_000
# A ledger's entry is one row, and is written whole each time that it grows.
_URLS_AT_ONCE = 2000


class CrawlDb:
    def __init__(self, store: Store, shard: Shard, crawls: CrawlConfigs, settings: Settings) -> None:
        self.store = store
        self.shard = shard
        self._crawls = crawls
        self.hosts = Hosts(store, crawls, settings)
        self.counters = Counters(store, shard)
        self.passes = Passes(store, shard)
        self.frontier = Frontier(
            self.hosts.window, lambda crawl: crawls.current(crawl).settings.discovery_share
        )
        self._ledger = Ledger(store, self.counters)
        self.heads = Heads(store, self.frontier, self.hosts, self._ledger, crawls)
        self._doubted: set[str] = set()
        self._leases_known = False
        self.outdated = False
        """Rows were changed behind the other components' backs, so all have to be made anew."""

    async def keep(self, shard: Shard) -> set[int]:
        """Forgets all but those of these partitions that nobody else has had meanwhile, and returns them."""
        kept = self._ledger.untouched((await self._ledger.read(shard)).values())
        kept -= await written_by_earlier_release(self.store)
        intact, now = Shard(shard.count, frozenset(kept)), time.time_ns()
        # Their next owner may have looked before our last write arrived.
        unsure = [host for host in self._ledger.hosts if not intact.owns(host)]
        await self.store.put(RECOUNTS, [RecountRow(host, slot_of(host), now) for host in unsure])
        self._doubted |= {*self.frontier.touched, *self.hosts.touched, *self._ledger.hosts}
        self._doubted = set(filter(intact.owns, self._doubted))
        self._ledger.hosts.clear()
        self._drop([host for host in {*self.heads.hosts, *self.hosts.names} if not intact.owns(host)])
        if kept != shard.partitions:
            self._leases_known = False
            self.heads.look_again()
        return kept

    def doubt_leases(self) -> None:
        """Tasks may have been chosen and never sent."""
        self._leases_known = False

    async def load(self, shard: Shard, confirmed: Callable[[], bool], *, reissue: bool = False) -> None:
        """Take the partitions, and read what memory lacks. It bears repeating after `keep`.

        `reissue` says that the tasks that were out have been lost with the bus.
        """
        self.shard, self.passes = shard, Passes(self.store, shard)
        entries = await self._take_ledgers(confirmed)
        await self.counters.load(shard, without=self._crawls.deleted)
        written = await self._recover_counts(entries)
        self._doubted |= {row.host for row in written}
        leased = await self._read_leases()
        self._drop(self._doubted)
        await self.heads.load(self._doubted, doubted=True)
        await self.heads.load(row.host for row in leased)
        for row in written:
            if row.queue in READY_QUEUES:
                self.frontier.expect(row.crawl, row.host, row.queue)
        for row in leased:
            if row.id not in self.frontier.leases:
                self.frontier.hold(Lease(row.id, row.crawl, row.host, transitions.ready_queue(row)))
        await self.save()
        self._doubted, self._leases_known = set(), True
        if reissue:
            await self.change([(row, transitions.enqueued(row)) for row in leased])

    async def add(self, rows: Sequence[UrlRow]) -> None:
        """Rows that are not in the store."""
        await note_turns(self.store, [row for row in rows if row.host_down])
        for batch in _batches(rows):
            await self._announce([(None, row) for row in batch])
            await self.store.insert(URLS, batch)
            for row in batch:
                self.counters.count(row, +1)
                if row.queue in READY_QUEUES:
                    self.frontier.offer(row)

    async def change(self, pairs: Sequence[tuple[UrlRow, UrlRow]]) -> None:
        """Each row as it was read and as it is to be. It is written only if its visit has not moved on."""
        await note_turns(self.store, [new for old, new in pairs if has_turned(old, new)])
        for batch in _batches(pairs):
            changes = [
                Change(old.id, news, {"visit": old.visit}) for old, new in batch if (news := _news(old, new))
            ]
            await self._announce(
                [(old, new) for old, new in batch if new.queue in READY_QUEUES or not count_alike(old, new)]
            )
            self._doubted = {old.host for old, _ in batch}
            if await self.store.update(URLS, changes) < len(changes):
                raise Unavailable("Another indexer changed the same URLs.")
            self._doubted = set()
            for old, new in batch:
                self.counters.move(old, new)
                if old.queue == "pages":
                    self.frontier.withdraw(old)
                if new.visit != old.visit or (old.queue == "leased" and new.queue != "leased"):
                    self.frontier.settle(old.id)
            for _, new in batch:
                if new.queue in READY_QUEUES:
                    self.frontier.offer(new)

    async def remove(self, rows: Sequence[UrlRow]) -> None:
        for batch in _batches(rows):
            await self._announce([(row, row) for row in batch])
            await self.store.delete(URLS, {"id": In([row.id for row in batch])})
            for row in batch:
                self.counters.count(row, -1)
                self.frontier.withdraw(row)
                self.frontier.settle(row.id)

    async def set_counts(self, host: str, counts: Mapping[str, Counter[str]]) -> bool:
        """What the host's URLs of each crawl truly come to. Returns whether its tallies said otherwise."""
        await self.save()
        stored = await self.store.find(HOST_TALLIES, {"host": host}, limit=_ALL)
        crawls = {*counts, *(row.crawl for row in stored)} - self._crawls.deleted.keys()
        await self.counters.load_hosts((crawl, host) for crawl in crawls)
        true = {crawl: +counts.get(crawl, Counter()) for crawl in crawls}
        wrong = [crawl for crawl in crawls if self.counters[crawl, host] != true[crawl]]
        for crawl in wrong:
            total = self.counters[crawl, self.shard.partition_of(host)].copy()
            total.subtract(self.counters[crawl, host])
            total.update(true[crawl])
            self.counters.put((crawl, self.shard.partition_of(host)), total)
            self.counters.put((crawl, host), true[crawl])
        if wrong:
            await self._ledger.announce_counts(host, wrong)
            await self.save()
        return bool(wrong)

    async def forget_host(self, host: str) -> None:
        """All its URLs have been deleted."""
        await self.set_counts(host, {})
        await self.heads.load([host])
        self.frontier.clear(host)
        self.outdated = True

    async def save(self) -> None:
        # Heads first: a host that was set aside must be back in line before its hold is stored as lifted.
        await self.heads.load(self.hosts.touched)
        await self.heads.save()
        self.frontier.reconsider(await self.hosts.save())
        await self.counters.save(self._ledger.epochs)
        await self._ledger.close()
        await self.passes.save()
        self.frontier.touched.clear()
        self.hosts.keep_only(self.heads.hosts)

    async def _announce(self, pairs: Sequence[tuple[UrlRow | None, UrlRow]]) -> None:
        if not pairs:
            return
        if self._ledger.size >= _URLS_AT_ONCE:
            await self._close_entries()
        await self.counters.load_hosts((row.crawl, row.host) for _, row in pairs)
        await self.heads.load(row.host for _, row in pairs if row.queue in READY_QUEUES)
        await self._ledger.announce(pairs)

    async def _close_entries(self) -> None:
        """Amid other work, which may still need its hosts' rows."""
        await self.heads.save()
        await self.counters.save(self._ledger.epochs)
        await self._ledger.close()

    async def _take_ledgers(self, confirmed: Callable[[], bool]) -> list[LedgerRow]:
        shard, ledgers = self.shard, await self._ledger.read(self.shard)
        if self._ledger.untouched(ledgers.values()) != shard.partitions and not confirmed():
            raise Unavailable("Another indexer may hold these partitions by now.")
        sound = ledgers.keys() - await written_by_earlier_release(self.store)
        if unknown := shard.partitions - sound:
            await rebuild(self.store, Shard(shard.count, unknown), without=self._crawls.deleted.keys())
            ledgers = await self._ledger.read(shard)
        return await self._ledger.take(shard, ledgers.values())

    async def _recover_counts(self, entries: Sequence[LedgerRow]) -> list[UrlRow]:
        """Returns the rows that were being written."""
        deleted = self._crawls.deleted
        stored = await self.store.get(URLS, [key for entry in entries for key in entry.urls])
        rows = [row for row in stored.values() if row.crawl not in deleted]
        for entry in entries:
            for one in entry.remainders:
                if one.crawl not in deleted:
                    self.counters.put(
                        (one.crawl, int(entry.id) if one.host is None else one.host), one.counts
                    )
        for row in rows:
            self.counters.count(row, +1)
        return rows

    async def _read_leases(self) -> list[UrlRow]:
        """Those of the doubted hosts, or all. A host with a task that never went out is then doubted too."""
        if self._leases_known and not self._doubted:
            return []
        whose = {"host": In(self._doubted)} if self._leases_known else {"slot": self.shard}
        where = {"queue": "leased", "crawl": In(self.counters.crawls), **whose}
        rows = await self.store.find(URLS, where, limit=_ALL)
        if not self._leases_known:
            sent = {row.id for row in rows}
            self._doubted |= {lease.host for lease in self.frontier.leases.values() if lease.id not in sent}
        return rows

    def _drop(self, hosts: Collection[str]) -> None:
        self.heads.drop(hosts)
        self.hosts.drop(hosts)


async def note_turns(store: Store, rows: Sequence[UrlRow]) -> None:
    """Before the rows are written, so that a crash loses none. They are looked at under the same lock."""
    if rows:
        now = time.time_ns()
        turns = [RecheckRow(row_id(row.id), row.id, row.slot, now, turned=True) for row in rows]
        await store.put(RECHECKS, turns)


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _URLS_AT_ONCE] for start in range(0, len(items), _URLS_AT_ONCE))


def _news(old: UrlRow, new: UrlRow) -> dict[str, object]:
    fields = zip(URLS.types, URLS.values_of(old), URLS.values_of(new), strict=True)
    return {name: after for name, before, after in fields if before != after}
