"""Which hosts the frontier has in memory. The others wait in the store, as the heads of their queues.

A host is loaded with all its queues when something happens to it, or when its turn is near. It leaves again
when it has been idle the longest. Each queue of a crawl has a floor: no host that is not in memory ranks
before it. A host that may not be asked yet is set aside until it may, so that it stands in nobody's way.

A stored head may name URLs that have left, which costs a look. It is written again only when a URL comes
before its last, and deleted only when no task of its host is out, since an unsent one must be found again.
"""

import math
import time
from collections.abc import Collection, Iterable, Mapping

from shapecrawl_indexer.frontier.host_queue import HostQueue
from shapecrawl_indexer.frontier.hosts import Hosts
from shapecrawl_indexer.frontier.ledger import Ledger
from shapecrawl_indexer.frontier.pace import LONGEST_HOLD
from shapecrawl_indexer.frontier.scheduler import CrawlQueue, Frontier
from shapecrawl_runtime.bus.partitioning import Shard, slot_of
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_store.interface import Above, Between, In, Store
from shapecrawl_store.tables import Queue
from shapecrawl_store.tables.frontier import HEADS, HeadRow, Order, head_id, rank_of

IDLE_HOSTS = 3000
"""In memory at most, beside those with a task out."""
_URLS_IN_A_HEAD = 16
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 32, 256
_ALL = 10_000_000


def head_row(crawl: str, host: str, queue: Queue, best: Collection[Order] = ()) -> HeadRow:
    """With no URL known, it ranks before all others."""
    key = head_id(crawl, host, queue)
    return HeadRow(key, crawl, host, slot_of(host), queue, [*best], rank_of(min(best)) if best else f"/{key}")


class Heads:
    def __init__(
        self, store: Store, frontier: Frontier, hosts: Hosts, ledger: Ledger, crawls: CrawlConfigs
    ) -> None:
        self._store = store
        self._frontier = frontier
        self._hosts = hosts
        self._ledger = ledger
        self._crawls = crawls
        self._stored: dict[str, dict[CrawlQueue, HeadRow]] = {}
        """Of the hosts in memory, the longest idle first."""
        self._floors: dict[CrawlQueue, str | None] = {}
        """None if every host is in memory or set aside."""
        self._wake_at = 0.0

    @property
    def hosts(self) -> Collection[str]:
        return self._stored.keys()

    def look_again(self) -> None:
        """The store may hold hosts that the floors do not allow for."""
        self._floors, self._wake_at = {}, 0

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            self._stored.pop(name, None)
            self._frontier.drop(name)

    async def load(self, names: Iterable[str], *, doubted: bool = False) -> None:
        """If they are `doubted`, they are read even if they are in memory, and so are their queues."""
        if not (wanted := {name for name in names if doubted or name not in self._stored}):
            return
        rows = await self._store.find(HEADS, {"host": In(wanted)}, limit=_ALL)
        await self._hosts.load(wanted)
        self._stored |= {name: {} for name in wanted}
        deleted = self._crawls.deleted
        for row in rows:
            if row.crawl not in deleted:
                self._stored[row.host][row.crawl, row.queue] = row
                self._frontier.expect(row.crawl, row.host, row.queue, () if doubted else row.best)

    async def load_next(self, shard: Shard, wanted: Mapping[CrawlQueue, int]) -> bool:
        """For each queue with fewer hosts in line before its floor than are wanted. Returns if any came."""
        came = False
        for key, hosts in wanted.items():
            floor = self._floors.get(key, "")
            if floor is None or self._frontier.has_in_line(key, hosts, before=floor):
                continue
            where = {"crawl": key[0], "queue": key[1], "rank": Above(floor), "slot": shard}
            limit = min(max(hosts, _FEWEST_AT_ONCE), _MOST_AT_ONCE)
            rows = await self._store.find(HEADS, where, order=["rank"], limit=limit)
            new = [row.host for row in rows if row.host not in self._stored]
            await self.load(new)
            self._floors[key] = rows[-1].rank if len(rows) == limit else None
            for name in new if floor or len(rows) == limit else ():
                self._frontier.give_turn(name, key)
            came = came or bool(rows)
        return came

    async def wake(self, shard: Shard, now: float) -> None:
        if now < self._wake_at:
            return
        due = {"wake_at": Between(0, now), "slot": shard}
        if rows := await self._store.find(HEADS, due, order=["wake_at"], limit=_MOST_AT_ONCE):
            await self.load(row.host for row in rows)
        else:
            later = await self._store.find(HEADS, {**due, "wake_at": Above(0)}, order=["wake_at"], limit=1)
            self._wake_at = later[0].wake_at if later else math.inf

    async def save(self) -> None:
        frontier, now = self._frontier, time.time()
        rows: list[HeadRow] = []
        gone: list[HeadRow] = []
        for name in frontier.touched:
            self._stored[name] = self._stored.pop(name)
        leaving = self._longest_idle()
        for name in frontier.touched - leaving:
            stored, queues = self._stored[name], frontier.queues_of(name)
            rows += [_head(one) for key, one in queues.items() if not _covers(stored.get(key), one)]
            if not frontier.is_busy(name):
                gone += [row for key, row in stored.items() if key not in queues]
            else:
                woken = [row for key, row in stored.items() if key not in queues and row.wake_at]
                rows += [head_row(row.crawl, name, row.queue) for row in woken]
        parting = [row for name in leaving for row in self._parting_heads(name, now)]
        for name in leaving:
            gone += [row for key, row in self._stored[name].items() if key not in frontier.queues_of(name)]
        rows += [row for row in parting if row != self._stored[row.host].get((row.crawl, row.queue))]
        await self._ledger.guard({row.host for row in (*rows, *gone)})
        await self._store.put(HEADS, rows)
        if gone:
            await self._store.delete(HEADS, {"id": In([row.id for row in gone])})
        for row in rows:
            self._stored[row.host][row.crawl, row.queue] = row
        for row in gone:
            del self._stored[row.host][row.crawl, row.queue]
        for row in parting:
            self._allow_for(row)
        self.drop(leaving)

    def _longest_idle(self) -> set[str]:
        """Many at a time, so that they share their writes."""
        if len(self._stored) <= IDLE_HOSTS + len(self._frontier.leases):
            return set()
        idle = [name for name in self._stored if not self._frontier.is_busy(name)]
        return set(idle[: len(idle) - IDLE_HOSTS * 7 // 8])

    def _parting_heads(self, name: str, now: float) -> list[HeadRow]:
        rows = [_head(one) for one in self._frontier.queues_of(name).values()]
        if rows and (ready_at := self._hosts.window(name, self._frontier.crawls_on(name)).ready_at) > now:
            for row in rows:
                row.rank, row.wake_at = "", min(ready_at, now + LONGEST_HOLD)
        return rows

    def _allow_for(self, row: HeadRow) -> None:
        if row.wake_at:
            self._wake_at = min(self._wake_at, row.wake_at)
            return
        floor, just_before = self._floors.get((row.crawl, row.queue), ""), row.rank[:-1]
        self._floors[row.crawl, row.queue] = just_before if floor is None else min(floor, just_before)


def _head(queue: HostQueue) -> HeadRow:
    return head_row(queue.crawl, queue.host, queue.queue, queue.best[:_URLS_IN_A_HEAD])


def _covers(stored: HeadRow | None, queue: HostQueue) -> bool:
    """Whether the stored head lacks no URL that comes before its last."""
    if stored is None or stored.wake_at:
        return False
    if not stored.best:
        return not queue.best
    return all(order in stored.best for order in queue.best[:_URLS_IN_A_HEAD] if order < stored.best[-1])
