"""Keeping each crawl's waiting rows in its strategy's order, and sharing what other indexers need."""

from collections.abc import Sequence
from dataclasses import dataclass

from shapecrawl_indexer.focused.scorer import Guide, purpose_of
from shapecrawl_indexer.frontier.crawl_db import Ledger
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_store.interface import Above, In, NotIn, scan
from shapecrawl_store.tables import FRONTS, LESSONS, URLS, FrontRow, LessonRow, UrlRow

_BATCH = 1000
_ROWS_PER_LESSON = 8
_ROWS_PER_FRUITFUL_HOST = 64
_NOTICEABLE = 0.05
"""A smaller change of a learned priority, relative to its size, is not worth a write."""
_SAVED_BYTES_A_SECOND = 200_000
_FRONT_SECONDS = 3
_MOST_INDEXERS = 1000


@dataclass
class _Course:
    guide: Guide
    revision: int
    in_order: bool = False
    swept_to: str = ""
    swept_lessons: int = 0
    saved_lessons: int = 0
    share_at: float = 0
    merged_to: float = 0
    has_front: bool = False


class Steering:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._courses: dict[str, _Course] = {}

    async def guide(self, config: CrawlConfig) -> Guide:
        course = self._courses.get(config.name)
        if course is None or course.revision != config.revision:
            if course is None or course.guide.purpose != purpose_of(config):
                course = self._courses[config.name] = _Course(Guide(config), config.revision)
                await self._merge_lessons(config.name, course, own=True)
            course.revision = config.revision
            self._ledger.frontier.focus_on(
                config.name, config.settings.focus if course.guide.steers else None
            )
        return course.guide

    async def tend(self, config: CrawlConfig, now: float) -> None:
        """To be called a few times a second."""
        guide, course = await self.guide(config), self._courses[config.name]
        if not course.in_order:
            await self._reorder(config.name, guide)
            course.in_order = True
        if guide.strategy.learns:
            await self._sweep(config.name, course)
            if now >= course.share_at:
                await self._share_lessons(config.name, course, now)
        if guide.steers and self._has_peers:
            await self._share_front(config.name, course, now)

    async def demote(self, guide: Guide, rows: Sequence[UrlRow]) -> set[str]:
        """Of rows that are about to go out, puts back those that a learner now thinks less of."""
        if not guide.strategy.learns:
            return set()
        fallen = [(old, new) for old, new in _reranked(guide, rows) if new.priority < old.priority]
        await self._ledger.change(fallen)
        return {row.id for row, _ in fallen}

    @property
    def _has_peers(self) -> bool:
        return len(self._ledger.shard.partitions) < self._ledger.shard.count

    def _own_id(self, crawl: str) -> str:
        return f"{crawl}/{min(self._ledger.shard.partitions, default=-1)}"

    async def _reorder(self, crawl: str, guide: Guide) -> None:
        """After a change of strategy or subject, even one that a crash cut short."""
        where = {"crawl": crawl, "state": "queued", "slot": self._ledger.shard}
        stale = {"kind": In(["page", "sitemap"]), "ranked_by": NotIn([guide.label])}
        async for rows in scan(self._ledger.store, URLS, where | stale, _BATCH):
            await self._ledger.change([(row, new) for row in rows if (new := guide.current(row)) is not row])

    async def _sweep(self, crawl: str, course: _Course) -> None:
        """Rank anew the hosts that just gave images, and all rows in turn: a few for each lesson."""
        guide, store = course.guide, self._ledger.store
        rows: list[UrlRow] = []
        while guide.fruitful_hosts:
            lane = {"crawl": crawl, "queue": "pages", "host": guide.fruitful_hosts.pop()}
            rows += await store.find(URLS, lane, order=["-priority"], limit=_ROWS_PER_FRUITFUL_HOST)
        if due := min((guide.lessons - course.swept_lessons) * _ROWS_PER_LESSON, _BATCH):
            where = {
                "crawl": crawl,
                "state": "queued",
                "id": Above(course.swept_to),
                "slot": self._ledger.shard,
            }
            rows += (turn := await store.find(URLS, where, order=["id"], limit=due))
            course.swept_to, course.swept_lessons = turn[-1].id if len(turn) == due else "", guide.lessons
        await self._ledger.change(_reranked(guide, list({row.id: row for row in rows}.values())))

    async def _share_lessons(self, crawl: str, course: _Course, now: float) -> None:
        guide = course.guide
        size = await self._merge_lessons(crawl, course, own=False) if self._has_peers else 0
        if guide.lessons > course.saved_lessons and (saved := guide.strategy.save()):
            row = LessonRow(f"{self._own_id(crawl)}/{guide.strategy.name}", crawl, guide.label, saved, now)
            await self._ledger.store.put(LESSONS, [row])
            size += len(saved)
        course.saved_lessons, course.share_at = guide.lessons, now + size / _SAVED_BYTES_A_SECOND

    async def _merge_lessons(self, crawl: str, course: _Course, *, own: bool) -> int:
        """Returns the bytes read."""
        guide = course.guide
        if not guide.strategy.learns:
            return 0
        where = {"crawl": crawl, "label": guide.label, "at": Above(course.merged_to)}
        others = {} if own else {"id": NotIn([f"{self._own_id(crawl)}/{guide.strategy.name}"])}
        rows = await self._ledger.store.find(LESSONS, where | others, limit=_MOST_INDEXERS)
        for row in sorted(rows, key=lambda row: row.at):
            guide.strategy.merge(row.saved)
            course.merged_to = row.at
            course.swept_lessons -= _ROWS_PER_LESSON
        return sum(len(row.saved) for row in rows)

    async def _share_front(self, crawl: str, course: _Course, now: float) -> None:
        store, focus = self._ledger.store, self._ledger.frontier.focuses[crawl]
        own = FrontRow(self._own_id(crawl), crawl, course.guide.label, focus.best(), now)
        if own.priorities or course.has_front:
            await store.put(FRONTS, [own])
        course.has_front = bool(own.priorities)
        # An indexer that has died or is stuck holds the others back for a moment only.
        where = {"crawl": crawl, "label": own.label, "at": Above(now - _FRONT_SECONDS), "id": NotIn([own.id])}
        others = await store.find(FRONTS, where, limit=_MOST_INDEXERS)
        focus.elsewhere = sorted((priority for row in others for priority in row.priorities), reverse=True)


def _reranked(guide: Guide, rows: Sequence[UrlRow]) -> list[tuple[UrlRow, UrlRow]]:
    pairs = ((row, guide.ranked(row)) for row in rows if row.queue == "pages")
    return [
        (old, new) for old, new in pairs if abs(new.priority - old.priority) > _NOTICEABLE * abs(old.priority)
    ]
