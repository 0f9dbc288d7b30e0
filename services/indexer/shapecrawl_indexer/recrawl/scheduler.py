"""Keeping each crawl's schedule in step with the store, and waking the URLs that are due.

A visited URL rests until it is due. It is woken only when there is allowance to spare, the longest
overdue first, and the allowance is spent when its task goes out. So a slow host holds up no other.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from shapecrawl_control.freshness import Freshness, freshness_of
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.recrawl.policy import SAMPLE_SIZE, Schedule
from shapecrawl_indexer.recrawl.token_bucket import TokenBucket
from shapecrawl_indexer.urls import transitions
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_store.interface import Above, AtMost, In, NotIn
from shapecrawl_store.tables import STATES, URLS, UrlRow

_BATCH = 1000
_SHORTEST_STEP, _LONGEST_STEP, _PAUSE = 0.02, 0.25, 2.0
_STEPS_A_ROUND = 16
_UNVISITED = ("queued", "skipped")
_VISITED = {"state": In([state for state in STATES if state not in _UNVISITED]), "visits": Above(0)}


@dataclass
class _Crawl:
    schedule: Schedule
    tuned: bool = False
    checked: bool = False
    """Since the last tuning, whether the stored plans still hold."""
    step_at: float = 0
    replanned_to: str | None = None
    """While all visits are being planned anew, the last URL that has been."""
    replanned_last: set[str] = field(default_factory=set)


class Revisits:
    def __init__(self, crawl_db: CrawlDb, crawls: CrawlConfigs) -> None:
        self._crawl_db = crawl_db
        self._crawls = crawls
        self._known: dict[str, _Crawl] = {}

    def outlook(self, name: str, now: float) -> Freshness | None:
        return freshness_of(self._known[name].schedule.sample.values(), now) if name in self._known else None

    def tokens(self, name: str) -> int:
        return self._known[name].schedule.tokens.available if name in self._known else 0

    def forget(self, name: str) -> None:
        """Its URLs' importance has changed, so the sample is to be drawn again."""
        self._known.pop(name, None)

    def retire(self, rows: Iterable[UrlRow]) -> None:
        """These are no longer visited, so they take no share of the budget."""
        for row in rows:
            if row.crawl in self._known:
                self._known[row.crawl].schedule.forget(row)

    def spend(self, rows: Iterable[UrlRow]) -> None:
        for row in rows:
            self._known[row.crawl].schedule.tokens.spend(1)

    def survey(self, rows: Iterable[UrlRow]) -> None:
        """Marks those of these visited rows that the sample may need after a start.

        It goes by partitions, since those may be dealt out anew, and marks twice as many as it has to.
        """
        counters, count = self._crawl_db.counters, self._crawl_db.shard.count
        visited = cache(lambda crawl, partition: _visited(counters[crawl, partition]))
        for row in rows:
            share = int(row.id[:8], 16) / 2**32
            row.surveyed = share * visited(row.crawl, row.slot % count) < 2 * SAMPLE_SIZE

    async def plan(self, visits: Sequence[tuple[UrlRow, UrlRow]], now: float) -> None:
        """Each row before and after its visit. The latter is given its next visit and its rate."""
        by_crawl: defaultdict[str, list[UrlRow]] = defaultdict(list)
        unseen: Counter[str] = Counter()
        for old, new in visits:
            by_crawl[new.crawl].append(new)
            if old.state == "queued":
                unseen[new.crawl] += 1
            else:
                told = "changed" if new.changes > old.changes else "unchanged"
                metrics.REVISITS.labels(told if new.observed_at > old.observed_at else "unknown").inc()
        for name, rows in by_crawl.items():
            crawl = await self._crawl(name, now)
            for row in rows:
                crawl.schedule.note(row)
            await self._tune(name, crawl, unseen[name])
            for row, plan in zip(rows, crawl.schedule.plans(rows), strict=True):
                row.due, row.rate = plan

    async def advance(self, names: Sequence[str], now: float) -> float:
        """Returns when to be called again."""
        next_at = now + _LONGEST_STEP
        for name in names:
            crawl = await self._crawl(name, now)
            if now >= crawl.step_at:
                await self._tune(name, crawl)
                step = crawl.schedule.mean_interval / _STEPS_A_ROUND
                crawl.step_at = now + min(max(step, _SHORTEST_STEP), _LONGEST_STEP)
                await self._replan(name, crawl)
                await self._wake(name, crawl.schedule.tokens, now)
            next_at = min(next_at, crawl.step_at)
        return next_at

    async def _crawl(self, name: str, now: float) -> _Crawl:
        settings = self._crawls.current(name).settings
        if name not in self._known:
            self._known[name] = _Crawl(Schedule(settings, TokenBucket(now, _PAUSE)))
            if _visited(self._crawl_db.counters.own(name)):
                where = {"surveyed": True, "crawl": name, "slot": self._crawl_db.shard}
                where |= {"state": NotIn(_UNVISITED), "unshown": False}
                for row in await self._crawl_db.store.find(URLS, where, order=["id"], limit=SAMPLE_SIZE):
                    self._known[name].schedule.note(row)
        crawl = self._known[name]
        if crawl.schedule.settings is not settings and crawl.schedule.settings != settings:
            crawl.schedule.settings, crawl.tuned = settings, False
        return crawl

    async def _tune(self, name: str, crawl: _Crawl, uncounted: int = 0) -> None:
        if crawl.schedule.needs_tuning or not crawl.tuned:
            counters = self._crawl_db.counters
            own, total = _visited(counters.own(name)), _visited(await counters.total(name))
            crawl.schedule.tune(own + uncounted, total + uncounted)
            crawl.tuned, crawl.checked = True, False

    async def _wake(self, name: str, tokens: TokenBucket, now: float) -> None:
        tokens.refill(now)
        if room := min(tokens.available, _BATCH):
            where = {"queue": "resting", "crawl": name, "due": AtMost(now), "slot": self._crawl_db.shard}
            rows = await self._crawl_db.store.find(URLS, where, order=["due"], limit=room)
            await self._crawl_db.change([(row, transitions.woken(row)) for row in rows])

    async def _replan(self, name: str, crawl: _Crawl) -> None:
        """A batch at a time. The sample goes last, so that after a crash it still shows the need."""
        store, schedule = self._crawl_db.store, crawl.schedule
        if crawl.replanned_to is None and not crawl.checked:
            crawl.checked = True
            if schedule.is_outdated():
                crawl.replanned_to, crawl.replanned_last = "", set(schedule.sample)
        if crawl.replanned_to is None:
            return
        where = {"crawl": name, **_VISITED, "url": Above(crawl.replanned_to), "slot": self._crawl_db.shard}
        rows = await store.find(URLS, where, order=["url"], limit=_BATCH)
        reached = rows[-1].url if len(rows) == _BATCH else None
        rows = [row for row in rows if row.id not in crawl.replanned_last]
        if reached is None:
            rows += (await store.get(URLS, crawl.replanned_last)).values()
        rows = [row for row in rows if row.queue == "resting"]
        planned = [
            replace(row, due=due, rate=rate)
            for row, (due, rate) in zip(rows, schedule.plans(rows), strict=True)
        ]
        await self._crawl_db.change(list(zip(rows, planned, strict=True)))
        crawl.replanned_to = reached  # Only now, so that a failed write is repeated.
        schedule.sample.update({row.id: row for row in planned if row.id in schedule.sample})


def _visited(counts: Counter[str]) -> int:
    states = ((name.split(":"), urls) for name, urls in counts.items())
    return sum(urls for parts, urls in states if len(parts) == 2 and parts[1] not in _UNVISITED)
