"""The gate that every request passes.

- A host's tasks take their turns in order of arrival, and it has one request at a time.
  Where an operator allows several, a task passes its turn on as its request starts.
- These are two locks. A task keeps its turn while its robots.txt redirects to another host, and needs only
  that host's request lock, so two hosts that redirect to each other do not deadlock.
- A request starts only if the pace, the ownership and the task all allow it at that very moment.
- A task that waits for a busy address holds no place, so a slow address starves no other.
- Nothing waits long for a host: the task is deferred. So are all that wait when their host blocks us.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from shapecrawl_fetcher.base.memory_budget import Reservation
from shapecrawl_fetcher.base.outcomes import AddressBusy, FetchOutcome
from shapecrawl_fetcher.politeness.addresses import Lane
from shapecrawl_fetcher.politeness.blocks import Refusals
from shapecrawl_fetcher.politeness.pacing import Pacing
from shapecrawl_schemas.fetch_reasons import Deferred
from shapecrawl_schemas.urls import Task
from shapecrawl_web.urls import host_of

LONGEST_WAIT = 10.0
ROBOTS_GAP = 1.0
_CONFIRMATION_POLL = 0.05


@dataclass
class HostQueue:
    """What the tasks of one host share. It lasts for as long as one of them is in hand."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    refusals: Refusals = field(default_factory=Refusals)
    blocked_at: float = -math.inf
    delay: float = 0.0
    """The newest task's, since the operator may have changed it. So is the next."""
    at_once: int = 1


@dataclass
class _Requests:
    """Those to one host."""

    next_in_line: asyncio.Lock = field(default_factory=asyncio.Lock)
    under_way: int = 0
    one_ended: asyncio.Event = field(default_factory=asyncio.Event)

    async def fewer_than(self, most: Callable[[], int]) -> None:
        while self.under_way >= most():
            self.one_ended.clear()
            await self.one_ended.wait()


@dataclass(slots=True)
class Ticket:
    """A task on its way through the fetcher."""

    task: Task
    crawl_runs: Callable[[], bool]
    reservation: Reservation
    arrived_at: float = field(default_factory=time.monotonic)
    queue: HostQueue = field(default_factory=HostQueue)
    knows_robots: bool = False
    """Until it does, its requests are for robots.txt or tdmrep.json."""
    has_turn: bool = False

    def pass_turn(self) -> None:
        if self.has_turn:
            self.has_turn = False
            self.queue.turn.release()


class Gate:
    def __init__(self, pacing: Pacing, horizon: float) -> None:
        """`horizon` is the longest Crawl-delay that this process is sure to stay for."""
        self._pacing = pacing
        self._horizon = horizon
        self._confirmed: Callable[[], bool] | None = None
        self.ousted = False
        """It was shut while the group did not vouch for us, so others may hold our tasks already."""
        self._queues: WeakValueDictionary[str, HostQueue] = WeakValueDictionary()
        self._requests: WeakValueDictionary[str, _Requests] = WeakValueDictionary()
        self._waits: set[asyncio.Timeout] = set()

    def open(self, confirmed: Callable[[], bool]) -> None:
        self._pacing.took_over(time.monotonic())
        self._confirmed = confirmed
        self.ousted = False

    def shut(self) -> None:
        """Defer all that waits. Requests under way go on."""
        self.ousted = not self._owner
        self._confirmed = None
        for wait in self._waits:
            if not wait.expired():
                wait.reschedule(0)

    @asynccontextmanager
    async def turn(self, host: str, ticket: Ticket) -> AsyncIterator[None]:
        ticket.queue = self._queues.setdefault(host, ticket.queue)
        ticket.queue.delay, ticket.queue.at_once = ticket.task.delay, ticket.task.at_once
        self._check(host, ticket)
        await self._wait(ticket.queue.turn.acquire(), LONGEST_WAIT, host, ticket)
        ticket.has_turn = True
        try:
            yield
        finally:
            ticket.pass_turn()

    def at_once(self, host: str, ticket: Ticket) -> int:
        """The site's own word comes first, even if the indexer has not heard it yet."""
        own = ticket.knows_robots and host == host_of(ticket.task.url)
        return ticket.queue.at_once if own and not self._pacing.crawl_delay(host) else 1

    @asynccontextmanager
    async def request(self, host: str, ticket: Ticket) -> AsyncIterator[None]:
        """Around one request. The ticket's reservation holds a place from then on."""
        ticket.reservation.release()
        alone = host not in self._requests
        requests, at_once = self._requests.setdefault(host, _Requests()), partial(self.at_once, host, ticket)
        in_line = requests.next_in_line.acquire()
        await (in_line if alone else self._wait(in_line, LONGEST_WAIT, host, ticket))
        try:
            if requests.under_way:
                await self._wait(requests.fewer_than(at_once), LONGEST_WAIT, host, ticket)
            await self._admit(host, ticket)
            requests.under_way += 1
        finally:
            requests.next_in_line.release()
        if at_once() > 1:
            self._pacing.request_ended(host, time.monotonic())  # The gap then runs from start to start.
            ticket.pass_turn()
        reached = True
        try:
            yield
        except AddressBusy:
            reached = False
            raise
        except FetchOutcome as ended:
            reached = ended.outcome != "refused"
            raise
        finally:
            if reached and at_once() == 1:
                self._pacing.request_ended(host, time.monotonic(), robots=not ticket.knows_robots)
            requests.under_way -= 1
            requests.one_ended.set()

    async def wait_for_address(self, lane: Lane, host: str, ticket: Ticket) -> None:
        ticket.reservation.release()
        await self._wait(lane.wait(), LONGEST_WAIT, host, ticket)

    async def _admit(self, host: str, ticket: Ticket) -> None:
        give_up_at = time.monotonic() + LONGEST_WAIT
        while True:
            self._check(host, ticket)
            pause = self._until_free(host, ticket)
            if pause > LONGEST_WAIT:
                raise self._deferral("host_busy", host, ticket)
            if not pause and self._owner and ticket.reservation.has_free_place:
                await ticket.reservation.take_place()
                return
            if not pause:
                await self._wait(ticket.reservation.take_place(), None, host, ticket)
                # The wait for a place may have been long.
                self._check(host, ticket)
                if self._owner and not self._until_free(host, ticket):
                    return
                ticket.reservation.release()
                if not self._owner and time.monotonic() > give_up_at:
                    raise self._deferral("unconfirmed", host, ticket)
            await self._wait(asyncio.sleep(pause or _CONFIRMATION_POLL), None, host, ticket)

    @property
    def _owner(self) -> bool:
        return self._confirmed is not None and self._confirmed()

    def _check(self, host: str, ticket: Ticket) -> None:
        expires = ticket.task.expires
        if self._confirmed is None:
            raise self._deferral("revoked", host, ticket)
        if expires is not None and expires <= time.time():
            raise self._deferral("expired", host, ticket)
        if not ticket.crawl_runs():
            raise self._deferral("not_running", host, ticket)
        if ticket.arrived_at < ticket.queue.blocked_at:
            raise self._deferral("host_busy", host, ticket)

    async def _wait(self, event: Awaitable[object], seconds: float | None, host: str, ticket: Ticket) -> None:
        wait = asyncio.timeout(seconds if self._confirmed else 0)
        try:
            async with wait:
                self._waits.add(wait)
                await event
        except TimeoutError:
            raise self._deferral("host_busy" if self._confirmed else "revoked", host, ticket) from None
        finally:
            self._waits.discard(wait)

    def _until_free(self, host: str, ticket: Ticket) -> float:
        paced = self._free_at(host, ticket) - time.monotonic()
        return max(0.0, paced, ticket.task.not_before - time.time())

    def _free_at(self, host: str, ticket: Ticket) -> float:
        """A run ends before a Crawl-delay beyond the horizon does, so it cannot start by waiting one out."""
        delay = ticket.queue.delay
        outlasts_run = self._pacing.crawl_delay(host) > self._horizon
        if outlasts_run and delay <= self._horizon:
            # The indexer has not heard of this Crawl-delay, so no earlier run has fetched under it.
            return self._pacing.free_at_across_runs(host, delay, robots_gap=delay)
        if delay > self._horizon and ticket.task.not_before and (outlasts_run or not ticket.knows_robots):
            # The indexer has stored when the delay after the last request ends: it is `not_before`.
            return self._pacing.free_at_across_runs(host, delay, robots_gap=min(delay, ROBOTS_GAP))
        return self._pacing.free_at(host, delay)

    def _deferral(self, reason: Deferred, host: str, ticket: Ticket) -> FetchOutcome:
        return FetchOutcome("deferred", reason, wait=self._until_free(host, ticket))
