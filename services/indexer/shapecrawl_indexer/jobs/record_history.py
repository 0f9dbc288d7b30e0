"""Recording each crawl's figures over time, in a bounded number of points. The owner of its name does so."""

import time
from collections.abc import Sequence

from shapecrawl_control.progress import MOST_POINTS, point_now, read_history
from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables import HISTORY, HistoryRow

_SHORTEST_GAP, _LONGEST_GAP = 1, 300
_GAPS_AN_AGE = 20


def surplus(points: Sequence[HistoryRow]) -> list[HistoryRow]:
    """What to drop, so that the rest lie evenly by time and by pages: a short pass keeps its curve."""
    if len(points) <= MOST_POINTS:
        return []
    span, pages = points[-1].at - points[0].at or 1, max(point.fetched for point in points) or 1
    kept: dict[int, HistoryRow] = {}
    for point in points:
        way = (point.at - points[0].at) / span + point.fetched / pages
        kept.setdefault(int(way * MOST_POINTS / 3), point)
    ids = {points[-1].id, *(point.id for point in kept.values())}
    return [point for point in points if point.id not in ids]


class Recorder:
    def __init__(self, state: PartitionState, store: Store, crawls: CrawlConfigs) -> None:
        self._state = state
        self._store = store
        self._crawls = crawls
        self._due: dict[tuple[str, int], float] = {}
        """By name and revision, so that a crawl that is started or changed gets a point at once."""

    async def advance(self) -> None:
        due, now = {}, time.time()
        for name, config in self._crawls.known.items():
            if self._state.shard.owns(name) and self._crawls.runs(name):
                key = name, config.revision
                due[key] = self._due.get(key, 0)
                if now >= due[key]:
                    await self._record(name, now)
                    gap = (now - config.changed_at) / _GAPS_AN_AGE
                    due[key] = now + min(max(gap, _SHORTEST_GAP), _LONGEST_GAP)
        self._due = due

    async def _record(self, name: str, now: float) -> None:
        await self._store.put(HISTORY, [await point_now(self._store, name, now)])
        if dropped := surplus(await read_history(self._store, name)):
            await self._store.delete(HISTORY, {"id": In([point.id for point in dropped])})
