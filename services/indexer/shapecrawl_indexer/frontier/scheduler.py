"""Which waiting URLs go out next. No I/O, and the time is handed in.

- A host has no more tasks out than its window, and none before it is ready.
- On one host crawls take turns, and so they do across hosts.
- Within a crawl, new URLs and revisits split the tasks by its share, on each host and across hosts.
- Of its new URLs those that were sent ahead go first, then images, then pages by priority, across all hosts.
- Among new URLs of equal priority, a host in memory has a stint of tasks before others are loaded for theirs.
- A steered crawl's pages also wait for its `Focus`. They stand in line apart from the rest of their host's
  work, which they would otherwise hold up.
"""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from shapecrawl_indexer.frontier.host_queue import HostQueue, queue_capacity
from shapecrawl_indexer.frontier.pace import Window
from shapecrawl_indexer.frontier.top_pages import PAGES_PER_HOST, Focus
from shapecrawl_store.tables import Queue, UrlRow
from shapecrawl_store.tables.frontier import Order, order_of

CrawlQueue = tuple[str, Queue]

_RANK = {"ahead": 0, "images": 1, "pages": 2, "revisits": 3}
# Going round all hosts would find nothing of any in a cache: its rows, its links, its robots.txt.
STINT = 100


class Lease(NamedTuple):
    id: str
    crawl: str
    host: str
    queue: Queue


_Place = tuple[int, Order, int, HostQueue]


@dataclass(slots=True)
class _Split:
    """Deals turns between new URLs and revisits, for as long as both wait."""

    owed: float = 0

    def favours_new(self, share: float) -> bool:
        return self.owed + share > 0.5

    def favour(self, share: float, *, new: bool) -> None:
        self.owed = (0.51 if new else 0.49) - share

    def dealt(self, share: float, *, new: bool) -> None:
        self.owed += share - new


@dataclass(slots=True)
class _Line:
    """The hosts that have room for a task of one crawl, as heaps."""

    new: list[_Place] = field(default_factory=list)
    revisits: list[_Place] = field(default_factory=list)


@dataclass(slots=True)
class _Host:
    queues: dict[CrawlQueue, HostQueue] = field(default_factory=dict)
    out: Counter[str] = field(default_factory=Counter)
    served: dict[str, int] = field(default_factory=dict)
    splits: defaultdict[str, _Split] = field(default_factory=lambda: defaultdict(_Split))
    places: dict[str | None, _Place] = field(default_factory=dict)
    """One for the pages of each steered crawl, and under None one for all else."""
    steered: Collection[str] = ()
    """The crawls whose focus knows its best pages."""
    alarm: float = 0
    tasks: int = 0
    """Since it was loaded."""


class Frontier:
    def __init__(
        self,
        window_of: Callable[[str, Collection[str]], Window],
        share_of: Callable[[str], float] = lambda crawl: 0.5,
    ) -> None:
        """A host's window, from its name and the crawls that use it; and a crawl's share for new URLs."""
        self._share_of = share_of
        self._splits: defaultdict[str, _Split] = defaultdict(_Split)
        self._window_of = window_of
        self._hosts: dict[str, _Host] = {}
        self._changed: set[str] = set()
        self._to_refill: dict[HostQueue, None] = {}
        self._turns: dict[str, _Line] = {}
        self._alarms: list[tuple[float, str]] = []
        self._open: set[CrawlQueue] = set()
        self._clock = itertools.count(1)
        self.focuses: dict[str, Focus] = {}
        self.leases: dict[str, Lease] = {}
        self.out: Counter[CrawlQueue] = Counter()
        self.touched: set[str] = set()
        """The hosts whose queues or tasks have changed since this was last cleared."""

    def queues_of(self, name: str) -> dict[CrawlQueue, HostQueue]:
        """Those that may hold a URL."""
        queues = self._hosts[name].queues if name in self._hosts else {}
        return {key: host_queue for key, host_queue in queues.items() if host_queue.best or host_queue.more}

    def is_busy(self, name: str) -> bool:
        return name in self._hosts and self._hosts[name].out.total() > 0

    def clear(self, name: str) -> None:
        """None of the host's URLs is left."""
        self.drop(name)
        self.touched.add(name)

    def drop(self, name: str) -> None:
        """Forget the host, with its tasks."""
        if self.is_busy(name):
            for lease in [lease for lease in self.leases.values() if lease.host == name]:
                self.settle(lease.id)
        if host := self._hosts.pop(name, None):
            self._leave_focuses(name, host)
            for host_queue in host.queues.values():
                self._to_refill.pop(host_queue, None)
        self.touched.discard(name)

    def give_turn(self, name: str, key: CrawlQueue) -> None:
        """The host was loaded for this queue's sake, and whose turn it was is forgotten."""
        if host := self._hosts.get(name):
            host.served[key[0]] = -1
            host.splits[key[0]].favour(self._share_of(key[0]), new=key[1] != "revisits")

    def has_in_line(self, key: CrawlQueue, hosts: int, *, before: str) -> bool:
        """Whether so many hosts would be served before a URL of this queue and rank."""
        line, floor = self._turns.get(key[0]) or _Line(), order_of(before)

        def is_ahead(place: _Place) -> bool:
            if place[0] == _RANK[key[1]] and place[1][0] == floor[0] and key[1] != "revisits":
                return place[1] <= floor or self._hosts[place[3].host].tasks < STINT
            return place[:2] <= (_RANK[key[1]], floor)

        places = filter(self._is_current, line.revisits if key[1] == "revisits" else line.new)
        return next(itertools.islice(filter(is_ahead, places), hosts - 1, None), None) is not None

    def crawls_on(self, name: str) -> set[str]:
        host = self._hosts.get(name) or _Host()
        return {*(crawl for crawl, queue in host.queues if (crawl, queue) in self._open), *+host.out}

    def focus_on(self, crawl: str, pages: int | None) -> None:
        """Keep the crawl to so many of its best pages at a time, or let it take all the room there is."""
        if pages == (self.focuses[crawl].pages if crawl in self.focuses else None):
            return
        self.focuses.pop(crawl, None)
        if pages:
            self.focuses[crawl] = Focus(pages)
        self._changed.update(self._hosts)

    def withdraw(self, row: UrlRow) -> None:
        """The row no longer waits as it was offered."""
        host_queue = (
            self._hosts[row.host].queues.get((row.crawl, row.queue)) if row.host in self._hosts else None
        )
        if host_queue and host_queue.withdraw(row):
            self._host(host_queue.host)
            self._note_refill(host_queue)

    def expect(self, crawl: str, host: str, queue: Queue, best: Iterable[Order] = ()) -> None:
        """The store may hold URLs for this queue that it has not been offered, of which these come first."""
        host_queue = self._queue(crawl, host, queue)
        host_queue.best, host_queue.more = list(best), True
        self._note_refill(host_queue)

    def offer(self, row: UrlRow) -> None:
        """The row waits in its queue, and is already stored."""
        self._queue(row.crawl, row.host, row.queue).offer(row)

    def needs_refill(self, most: int) -> list[HostQueue]:
        return list(itertools.islice(self._to_refill, most))

    def refill(self, host_queue: HostQueue, rows: Collection[UrlRow], *, more: bool) -> None:
        """The queue's best rows in the store."""
        host_queue.refill(rows, more=more)
        self._to_refill.pop(host_queue, None)
        self._host(host_queue.host)

    def reconsider(self, hosts: Iterable[str]) -> None:
        """These hosts' windows may have changed."""
        self._changed.update(hosts)

    def hold(self, lease: Lease) -> None:
        """Count a task as out."""
        self.leases[lease.id] = lease
        self.out[lease.crawl, lease.queue] += 1
        self._host(lease.host).out[lease.crawl] += 1

    def settle(self, url_id: str) -> None:
        if lease := self.leases.pop(url_id, None):
            self.out[lease.crawl, lease.queue] -= 1
            self._host(lease.host).out[lease.crawl] -= 1
            if focus := self.focuses.get(lease.crawl):
                focus.settled(url_id)

    def next_alarm(self) -> float | None:
        return self._alarms[0][0] if self._alarms else None

    def line_up(self, now: float, allowances: Mapping[CrawlQueue, float]) -> None:
        self._set_open({key for key, tokens in allowances.items() if tokens > 0})
        while self._alarms and self._alarms[0][0] <= now:
            self._changed.add(heapq.heappop(self._alarms)[1])
        while self._changed:
            self._place(self._changed.pop(), now)

    def take(self, now: float, room: int, allowances: Mapping[CrawlQueue, float]) -> list[Lease]:
        """Up to `room` leases, and from each queue of each crawl no more than its allowance."""
        left = dict(allowances)
        self.line_up(now, left)
        taken: list[Lease] = []
        while len(taken) < room and (host_queue := self._next_queue(now)):
            url_id = host_queue.best.pop(0)[2]
            host = self._host(host_queue.host)
            self._note_refill(host_queue)
            if url_id in self.leases:
                continue
            host.served[host_queue.crawl] = next(self._clock)
            host.tasks += 1
            if focus := self._focus_of(host_queue):
                focus.sent(url_id, now)
            elif self._is_contested(host, host_queue.crawl):
                host.splits[host_queue.crawl].dealt(
                    self._share_of(host_queue.crawl), new=host_queue.queue != "revisits"
                )
            taken.append(Lease(url_id, host_queue.crawl, host_queue.host, host_queue.queue))
            self.hold(taken[-1])
            left[host_queue.crawl, host_queue.queue] -= 1
            if left[host_queue.crawl, host_queue.queue] <= 0:
                self._set_open(self._open - {(host_queue.crawl, host_queue.queue)})
        return taken

    def _focus_of(self, host_queue: HostQueue) -> Focus | None:
        return self.focuses.get(host_queue.crawl) if host_queue.queue == "pages" else None

    def _note_refill(self, host_queue: HostQueue) -> None:
        if host_queue.more and len(host_queue.best) < (PAGES_PER_HOST if self._focus_of(host_queue) else 1):
            self._to_refill[host_queue] = None

    def _set_open(self, opened: set[CrawlQueue]) -> None:
        if toggled := opened ^ self._open:
            self._open = opened
            self._changed.update(name for name, host in self._hosts.items() if toggled & host.queues.keys())

    def _next_queue(self, now: float) -> HostQueue | None:
        while self._changed:
            self._place(self._changed.pop(), now)
        for crawl, line in list(self._turns.items()):
            for places in (line.new, line.revisits):
                while places and not self._is_current(places[0]):
                    heapq.heappop(places)
            if not (line.new or line.revisits):
                del self._turns[crawl]
            admitted = line.new if line.new and self._is_admitted(line.new[0], now) else []
            places = admitted or line.revisits
            if not places:
                continue
            if admitted and line.revisits:
                split, share = self._splits[crawl], self._share_of(crawl)
                new = split.favours_new(share)
                split.dealt(share, new=new)
                places = line.new if new else line.revisits
            self._turns[crawl], host_queue = self._turns.pop(crawl), heapq.heappop(places)[3]
            del self._hosts[host_queue.host].places[crawl if self._focus_of(host_queue) else None]
            return host_queue
        return None

    def _is_admitted(self, place: _Place, now: float) -> bool:
        focus = self._focus_of(place[3])
        return focus is None or focus.admits(-place[1][0], now)

    def _is_current(self, place: _Place) -> bool:
        host = self._hosts.get(place[3].host)
        return host is not None and place in host.places.values()

    def _place(self, name: str, now: float) -> None:
        """Put the host in line with the queue whose turn it is, if it has room."""
        host = self._hosts.get(name)
        if host is None:
            return
        host.queues = self.queues_of(name)
        self._leave_focuses(name, host)
        if not host.queues and not host.out.total():
            del self._hosts[name]
            return
        previous, host.places = host.places, {}
        window = self._window_of(name, self.crawls_on(name))
        for host_queue in host.queues.values():
            host_queue.capacity = queue_capacity(window.tasks, len(self._hosts))
        queues = [host_queue for key, host_queue in host.queues.items() if key in self._open]
        steered = (
            {host_queue.crawl: host_queue for host_queue in queues if self._focus_of(host_queue)}
            if self.focuses
            else {}
        )
        host.steered = steered.keys()
        for crawl, host_queue in steered.items() if window.ready_at <= now else ():
            best = host_queue.best[: min(2 * window.tasks, PAGES_PER_HOST)]
            self.focuses[crawl].waits(name, [-order[0] for order in best])
        if not queues or host.out.total() >= window.tasks:
            return
        if window.ready_at > now:
            if window.ready_at != host.alarm and window.ready_at < float("inf"):
                host.alarm = window.ready_at
                heapq.heappush(self._alarms, (window.ready_at, name))
            return
        chosen: list[tuple[str | None, HostQueue]] = list(steered.items())
        if others := [host_queue for host_queue in queues if host_queue not in steered.values()]:
            chosen.append((None, self._whose_turn(host, others)))
        for key, host_queue in sorted(chosen, key=lambda pair: host.served.get(pair[1].crawl, 0)):
            if host_queue.best:  # Else it is about to be refilled, and keeps its turn.
                self._join_line(host, key, host_queue, previous.get(key))

    def _leave_focuses(self, name: str, host: _Host) -> None:
        for crawl in host.steered:
            if focus := self.focuses.get(crawl):
                focus.waits(name, ())

    def _whose_turn(self, host: _Host, queues: list[HostQueue]) -> HostQueue:
        crawl = min((host_queue.crawl for host_queue in queues), key=lambda crawl: host.served.get(crawl, 0))
        new = not self._is_contested(host, crawl) or host.splits[crawl].favours_new(self._share_of(crawl))
        return min(
            (host_queue for host_queue in queues if host_queue.crawl == crawl),
            key=lambda host_queue: ((host_queue.queue == "revisits") == new, _RANK[host_queue.queue]),
        )

    def _join_line(
        self, host: _Host, key: str | None, host_queue: HostQueue, previous: _Place | None
    ) -> None:
        if previous and previous[3] is host_queue and previous[1] == host_queue.best[0]:
            host.places[key] = previous
            return
        host.places[key] = (_RANK[host_queue.queue], host_queue.best[0], next(self._clock), host_queue)
        line = self._turns.setdefault(host_queue.crawl, _Line())
        places = line.revisits if host_queue.queue == "revisits" else line.new
        heapq.heappush(places, host.places[key])
        if len(places) > 4 * len(self._hosts) + 64:
            places[:] = sorted(filter(self._is_current, places))

    def _is_contested(self, host: _Host, crawl: str) -> bool:
        """Whether both new URLs and revisits of the crawl wait for the host."""
        if (crawl, "revisits") not in host.queues:
            return False
        queues = {queue for name, queue in host.queues if name == crawl and (name, queue) in self._open}
        if crawl in self.focuses:
            queues.discard("pages")
        return "revisits" in queues and len(queues) > 1

    def _host(self, name: str) -> _Host:
        self._changed.add(name)
        self.touched.add(name)
        if name not in self._hosts:
            self._hosts[name] = _Host()
        return self._hosts[name]

    def _queue(self, crawl: str, name: str, queue: Queue) -> HostQueue:
        queues = self._host(name).queues
        if (crawl, queue) not in queues:
            capacity = queue_capacity(self._window_of(name, [crawl]).tasks, len(self._hosts))
            queues[crawl, queue] = HostQueue(crawl, name, queue, capacity)
        return queues[crawl, queue]
