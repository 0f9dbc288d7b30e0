"""A host queue (a back queue) is one queue of one crawl on one host. No I/O.

The store holds all its URLs. Here it holds only the best few, and knows whether there are more.
"""

import bisect
from collections.abc import Iterable
from dataclasses import dataclass, field

from shapecrawl_store.tables import Queue, UrlRow
from shapecrawl_store.tables.frontier import Order

# Shared among the hosts, for each of their queues.
_URLS_IN_MEMORY, _SHORTEST_QUEUE = 200_000, 16


@dataclass(slots=True, eq=False)
class HostQueue:
    crawl: str
    host: str
    queue: Queue
    capacity: int
    best: list[Order] = field(default_factory=list)
    more: bool = False
    """The store may hold URLs beyond `best`."""

    def offer(self, row: UrlRow) -> None:
        order = _order(row)
        if not self.more or (self.best and order < self.best[-1]):
            bisect.insort(self.best, order)
            if len(self.best) > self.capacity:
                self.best.pop()
                self.more = True

    def withdraw(self, row: UrlRow) -> bool:
        """Returns whether the row was among the best."""
        if held := (order := _order(row)) in self.best:
            self.best.remove(order)
        return held

    def refill(self, rows: Iterable[UrlRow], *, more: bool) -> None:
        self.best, self.more = sorted(map(_order, rows)), more


def queue_capacity(window: int, hosts: int) -> int:
    """For a host that may have `window` tasks out, among so many hosts."""
    return min(4 * window + 8, max(_SHORTEST_QUEUE, _URLS_IN_MEMORY // hosts))


def _order(row: UrlRow) -> Order:
    return -row.priority, row.due, row.id
