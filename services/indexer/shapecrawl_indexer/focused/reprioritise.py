"""Keeping each crawl's waiting rows in its strategy's order, and sharing what other indexers need."""

from collections.abc import Sequence
from dataclasses import dataclass

from shapecrawl_indexer.focused.scorer import LinkScorer, purpose_of
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_runtime.bus.partitioning import Shard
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
    scorer: LinkScorer
    revision: int
    swept_to: str = ""
    swept_lessons: int = 0
    saved_lessons: int = 0
    share_at: float = 0
    merged_to: float = 0
    has_front: bool = False


class Steering:
    def __init__(self, crawl_db: CrawlDb) -> None:
        self._crawl_db = crawl_db
        self._courses: dict[str, _Course] = {}

    async def scorer(self, config: CrawlConfig) -> LinkScorer:
        course = self._courses.get(config.name)
        if course is None or course.revision != config.revision:
            if course is None or course.scorer.purpose != purpose_of(config):
                course = _Course(LinkScorer(config), config.revision)
                await self._merge_lessons(config.name, course, own=True)
                self._courses[config.name] = course
            course.revision = config.revision
            self._crawl_db.frontier.focus_on(
                config.name, config.settings.focus if course.scorer.steers else None
            )
        return course.scorer

    async def tend(self, config: CrawlConfig, now: float) -> None:
        """To be called a few times a second."""
        scorer, course = await self.scorer(config), self._courses[config.name]
        if shard := await self._crawl_db.passes.due(config.name, "order", scorer.label):
            await self._reorder(config.name, scorer, shard)
            self._crawl_db.passes.done(config.name, "order", scorer.label)
        if scorer.strategy.learns:
            await self._sweep(config.name, course)
            if now >= course.share_at:
                await self._share_lessons(config.name, course, now)
        if scorer.steers and self._has_peers:
            await self._share_front(config.name, course, now)

    async def demote(self, scorer: LinkScorer, rows: Sequence[UrlRow]) -> set[str]:
        """Of rows that are about to go out, puts back those that a learner now thinks less of."""
        if not scorer.strategy.learns:
            return set()
        fallen = [(old, new) for old, new in _reranked(scorer, rows) if new.priority < old.priority]
        await self._crawl_db.change(fallen)
        return {row.id for row, _ in fallen}

    @property
    def _has_peers(self) -> bool:
        return len(self._crawl_db.shard.partitions) < self._crawl_db.shard.count

    def _own_id(self, crawl: str) -> str:
        return f"{crawl}/{min(self._crawl_db.shard.partitions, default=-1)}"

    async def _reorder(self, crawl: str, scorer: LinkScorer, shard: Shard) -> None:
        """After a change of strategy or subject, even one that a crash cut short."""
        where = {"crawl": crawl, "state": "queued", "slot": shard}
        stale = {"kind": In(["page", "sitemap"]), "ranked_by": NotIn([scorer.label])}
        async for rows in scan(self._crawl_db.store, URLS, where | stale, _BATCH, key="url"):
            await self._crawl_db.change(
                [(row, new) for row in rows if (new := scorer.current(row)) is not row]
            )

    async def _sweep(self, crawl: str, course: _Course) -> None:
        """Rank anew the hosts that just gave images, and all rows in turn: a few for each lesson."""
        scorer, store = course.scorer, self._crawl_db.store
        rows: list[UrlRow] = []
        while scorer.fruitful_hosts:
            waiting = {"crawl": crawl, "queue": "pages", "host": scorer.fruitful_hosts.pop()}
            rows += await store.find(URLS, waiting, order=["-priority"], limit=_ROWS_PER_FRUITFUL_HOST)
        if due := min((scorer.lessons - course.swept_lessons) * _ROWS_PER_LESSON, _BATCH):
            where = {
                "crawl": crawl,
                "state": "queued",
                "url": Above(course.swept_to),
                "slot": self._crawl_db.shard,
            }
            turn = await store.find(URLS, where, order=["url"], limit=due)
            rows += turn
            course.swept_to, course.swept_lessons = turn[-1].url if len(turn) == due else "", scorer.lessons
        await self._crawl_db.change(_reranked(scorer, list({row.id: row for row in rows}.values())))

    async def _share_lessons(self, crawl: str, course: _Course, now: float) -> None:
        scorer = course.scorer
        size = await self._merge_lessons(crawl, course, own=False) if self._has_peers else 0
        if scorer.lessons > course.saved_lessons and (saved := scorer.strategy.save()):
            row = LessonRow(f"{self._own_id(crawl)}/{scorer.strategy.name}", crawl, scorer.label, saved, now)
            await self._crawl_db.store.put(LESSONS, [row])
            size += len(saved)
        course.saved_lessons, course.share_at = scorer.lessons, now + size / _SAVED_BYTES_A_SECOND

    async def _merge_lessons(self, crawl: str, course: _Course, *, own: bool) -> int:
        """Returns the bytes read."""
        scorer = course.scorer
        if not scorer.strategy.learns:
            return 0
        where = {"crawl": crawl, "label": scorer.label, "at": Above(course.merged_to)}
        others = {} if own else {"id": NotIn([f"{self._own_id(crawl)}/{scorer.strategy.name}"])}
        rows = await self._crawl_db.store.find(LESSONS, where | others, limit=_MOST_INDEXERS)
        for row in sorted(rows, key=lambda row: row.at):
            scorer.strategy.merge(row.saved)
            course.merged_to = row.at
            course.swept_lessons -= _ROWS_PER_LESSON
        return sum(len(row.saved) for row in rows)

    async def _share_front(self, crawl: str, course: _Course, now: float) -> None:
        store, focus = self._crawl_db.store, self._crawl_db.frontier.focuses[crawl]
        own = FrontRow(self._own_id(crawl), crawl, course.scorer.label, focus.best(), now)
        if own.priorities or course.has_front:
            await store.put(FRONTS, [own])
        course.has_front = bool(own.priorities)
        # An indexer that has died or is stuck holds the others back for a moment only.
        where = {"crawl": crawl, "label": own.label, "at": Above(now - _FRONT_SECONDS), "id": NotIn([own.id])}
        others = await store.find(FRONTS, where, limit=_MOST_INDEXERS)
        focus.elsewhere = sorted((priority for row in others for priority in row.priorities), reverse=True)


def _reranked(scorer: LinkScorer, rows: Sequence[UrlRow]) -> list[tuple[UrlRow, UrlRow]]:
    pairs = ((row, scorer.ranked(row)) for row in rows if row.queue == "pages")
    return [
        (old, new) for old, new in pairs if abs(new.priority - old.priority) > _NOTICEABLE * abs(old.priority)
    ]
