"""Which waiting URLs go out next. No I/O, and the time is handed in.

- A host has no more tasks out than its window, and none before it is ready.
- On one host crawls take turns, and so they do across hosts.
- Within a crawl, new URLs and revisits split the tasks by its share, on each host and across hosts.
- Of its new URLs images go first, then pages by priority, across all hosts.
- A steered crawl's pages also wait for its `Focus`. They stand in line apart from the rest of their host's
  work, which they would otherwise hold up.
"""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from shapecrawl_indexer.frontier.host_queue import HostQueue, Order, queue_capacity
from shapecrawl_indexer.frontier.pace import Window
from shapecrawl_indexer.frontier.top_pages import PAGES_PER_HOST, Focus
from shapecrawl_store.tables import Queue, UrlRow

CrawlQueue = tuple[str, Queue]

_RANK = {"images": 0, "pages": 1, "revisits": 2}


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

    def dealt(self, share: float, *, new: bool) -> None:
        self.owed += share - new


@dataclass(slots=True)
class _Line:
    """The hosts that have room for a task of one crawl, as heaps."""

    new: list[_Place] = field(default_factory=list)
    revisits: list[_Place] = field(default_factory=list)


@dataclass(slots=True)
class _Host:
    lanes: dict[CrawlQueue, HostQueue] = field(default_factory=dict)
    out: Counter[str] = field(default_factory=Counter)
    served: dict[str, int] = field(default_factory=dict)
    splits: defaultdict[str, _Split] = field(default_factory=lambda: defaultdict(_Split))
    places: dict[str | None, _Place] = field(default_factory=dict)
    """One for the pages of each steered crawl, and under None one for all else."""
    steered: Collection[str] = ()
    """The crawls whose focus knows its best pages."""
    alarm: float = 0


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

    @property
    def hosts(self) -> Collection[str]:
        return self._hosts.keys()

    def crawls_on(self, name: str) -> set[str]:
        host = self._hosts.get(name) or _Host()
        return {*(crawl for crawl, queue in host.lanes if (crawl, queue) in self._open), *+host.out}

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
        lane = self._hosts[row.host].lanes.get((row.crawl, row.queue)) if row.host in self._hosts else None
        if lane and lane.withdraw(row):
            self._changed.add(lane.host)
            self._note_refill(lane)

    def expect(self, crawl: str, host: str, queue: Queue) -> None:
        """The store holds URLs for this lane that it has not been offered."""
        lane = self._lane(crawl, host, queue)
        lane.refill((), more=True)
        self._to_refill[lane] = None

    def offer(self, row: UrlRow) -> None:
        """The row waits in its queue, and is already stored."""
        self._lane(row.crawl, row.host, row.queue).offer(row)

    def needs_refill(self, most: int) -> list[HostQueue]:
        return list(itertools.islice(self._to_refill, most))

    def refill(self, lane: HostQueue, rows: Collection[UrlRow], *, more: bool) -> None:
        """The lane's best rows in the store."""
        lane.refill(rows, more=more)
        self._to_refill.pop(lane, None)
        self._changed.add(lane.host)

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

    def take(self, now: float, room: int, allowances: Mapping[CrawlQueue, float]) -> list[Lease]:
        """Up to `room` leases, and from each queue of each crawl no more than its allowance."""
        left = dict(allowances)
        self._set_open({key for key, tokens in left.items() if tokens > 0})
        while self._alarms and self._alarms[0][0] <= now:
            self._changed.add(heapq.heappop(self._alarms)[1])
        taken: list[Lease] = []
        while len(taken) < room and (lane := self._next_lane(now)):
            url_id = lane.best.pop(0)[2]
            host = self._host(lane.host)
            self._note_refill(lane)
            if url_id in self.leases:
                continue
            host.served[lane.crawl] = next(self._clock)
            if focus := self._focus_of(lane):
                focus.sent(url_id, now)
            elif self._is_contested(host, lane.crawl):
                host.splits[lane.crawl].dealt(self._share_of(lane.crawl), new=lane.queue != "revisits")
            taken.append(Lease(url_id, lane.crawl, lane.host, lane.queue))
            self.hold(taken[-1])
            left[lane.crawl, lane.queue] -= 1
            if left[lane.crawl, lane.queue] <= 0:
                self._set_open(self._open - {(lane.crawl, lane.queue)})
        return taken

    def _focus_of(self, lane: HostQueue) -> Focus | None:
        return self.focuses.get(lane.crawl) if lane.queue == "pages" else None

    def _note_refill(self, lane: HostQueue) -> None:
        if lane.more and len(lane.best) < (PAGES_PER_HOST if self._focus_of(lane) else 1):
            self._to_refill[lane] = None

    def _set_open(self, opened: set[CrawlQueue]) -> None:
        if toggled := opened ^ self._open:
            self._open = opened
            self._changed.update(name for name, host in self._hosts.items() if toggled & host.lanes.keys())

    def _next_lane(self, now: float) -> HostQueue | None:
        while self._changed:
            self._place(self._changed.pop(), now)
        for crawl, line in list(self._turns.items()):
            for places in (line.new, line.revisits):
                while places and not self._is_current(places[0]):
                    heapq.heappop(places)
            if not (line.new or line.revisits):
                del self._turns[crawl]
            admitted = line.new if line.new and self._is_admitted(line.new[0], now) else []
            if not (places := admitted or line.revisits):
                continue
            if admitted and line.revisits:
                split, share = self._splits[crawl], self._share_of(crawl)
                split.dealt(share, new=(new := split.favours_new(share)))
                places = line.new if new else line.revisits
            self._turns[crawl], lane = self._turns.pop(crawl), heapq.heappop(places)[3]
            del self._hosts[lane.host].places[crawl if self._focus_of(lane) else None]
            return lane
        return None

    def _is_admitted(self, place: _Place, now: float) -> bool:
        focus = self._focus_of(place[3])
        return focus is None or focus.admits(-place[1][0], now)

    def _is_current(self, place: _Place) -> bool:
        host = self._hosts.get(place[3].host)
        return host is not None and place in host.places.values()

    def _place(self, name: str, now: float) -> None:
        """Put the host in line with the lane whose turn it is, if it has room."""
        if not (host := self._hosts.get(name)):
            return
        host.lanes = {key: lane for key, lane in host.lanes.items() if lane.best or lane.more}
        for crawl in host.steered:
            if focus := self.focuses.get(crawl):
                focus.waits(name, ())
        if not host.lanes and not host.out.total():
            del self._hosts[name]
            return
        previous, host.places = host.places, {}
        window = self._window_of(name, self.crawls_on(name))
        for lane in host.lanes.values():
            lane.capacity = queue_capacity(window.tasks, len(self._hosts))
        lanes = [lane for key, lane in host.lanes.items() if key in self._open]
        steered = {lane.crawl: lane for lane in lanes if self._focus_of(lane)} if self.focuses else {}
        host.steered = steered.keys()
        for crawl, lane in steered.items() if window.ready_at <= now else ():
            best = lane.best[: min(2 * window.tasks, PAGES_PER_HOST)]
            self.focuses[crawl].waits(name, [-order[0] for order in best])
        if not lanes or host.out.total() >= window.tasks:
            return
        if window.ready_at > now:
            if window.ready_at != host.alarm and window.ready_at < float("inf"):
                host.alarm = window.ready_at
                heapq.heappush(self._alarms, (window.ready_at, name))
            return
        chosen: list[tuple[str | None, HostQueue]] = list(steered.items())
        if others := [lane for lane in lanes if lane not in steered.values()]:
            chosen.append((None, self._whose_turn(host, others)))
        for key, lane in sorted(chosen, key=lambda pair: host.served.get(pair[1].crawl, 0)):
            if lane.best:  # Else it is about to be fed, and keeps its turn.
                self._line_up(host, key, lane, previous.get(key))

    def _whose_turn(self, host: _Host, lanes: list[HostQueue]) -> HostQueue:
        crawl = min((lane.crawl for lane in lanes), key=lambda crawl: host.served.get(crawl, 0))
        new = not self._is_contested(host, crawl) or host.splits[crawl].favours_new(self._share_of(crawl))
        return min(
            (lane for lane in lanes if lane.crawl == crawl),
            key=lambda lane: ((lane.queue == "revisits") == new, _RANK[lane.queue]),
        )

    def _line_up(self, host: _Host, key: str | None, lane: HostQueue, previous: _Place | None) -> None:
        if previous and previous[3] is lane and previous[1] == lane.best[0]:
            host.places[key] = previous
            return
        host.places[key] = (_RANK[lane.queue], lane.best[0], next(self._clock), lane)
        line = self._turns.setdefault(lane.crawl, _Line())
        places = line.revisits if lane.queue == "revisits" else line.new
        heapq.heappush(places, host.places[key])
        if len(places) > 4 * len(self._hosts) + 64:
            places[:] = sorted(filter(self._is_current, places))

    def _is_contested(self, host: _Host, crawl: str) -> bool:
        """Whether both new URLs and revisits of the crawl wait for the host."""
        if (crawl, "revisits") not in host.lanes:
            return False
        queues = {queue for name, queue in host.lanes if name == crawl and (name, queue) in self._open}
        if crawl in self.focuses:
            queues.discard("pages")
        return "revisits" in queues and len(queues) > 1

    def _host(self, name: str) -> _Host:
        self._changed.add(name)
        if name not in self._hosts:
            self._hosts[name] = _Host()
        return self._hosts[name]

    def _lane(self, crawl: str, name: str, queue: Queue) -> HostQueue:
        lanes = self._host(name).lanes
        if (crawl, queue) not in lanes:
            capacity = queue_capacity(self._window_of(name, [crawl]).tasks, len(self._hosts))
            lanes[crawl, queue] = HostQueue(crawl, name, queue, capacity)
        return lanes[crawl, queue]
