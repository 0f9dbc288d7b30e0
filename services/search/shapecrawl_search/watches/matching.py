"""Holding a batch of news against the watches."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence

from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.watches import Find, WatchMatch, WatchReport
from shapecrawl_search.model.query import Query
from shapecrawl_search.watches.making import query_in
from shapecrawl_search.watches.scoring import Scored, Scorer
from shapecrawl_search.watches.showings import Showing, first_shown, read_news, showings_of
from shapecrawl_store.interface import Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables.watches import WATCHES, NewsRow

# With URLs and words at their longest, so many still fit a record.
_FINDS_IN_A_REPORT = 25
_LONGEST_TEXT = 500


class Matcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._since: dict[str, float] = {}
        self._queries: dict[str, Query] = {}
        self._scorer = Scorer({})
        self._tags = 0

    async def reports(self, news: Sequence[NewsRow]) -> AsyncIterator[WatchReport]:
        """The last one settles the news. There is none if all of it has to wait."""
        await self._follow_watches()
        reading = await read_news(self._store, news)
        async for showings in showings_of(self._store, reading):
            finds = await self._finds(showings)
            metrics.WATCH_FINDS.inc(len(finds))
            for start in range(0, len(finds), _FINDS_IN_A_REPORT):
                yield WatchReport(at=time.time(), finds=finds[start : start + _FINDS_IN_A_REPORT])
        images = {row.id: listed.image.id for row, listed, _ in reading.ready}
        parked = {one: sha256 for one, sha256 in images.items() if sha256 in reading.unfinished}
        if reading.void or images:
            settled = [*reading.void, *(images.keys() - parked.keys())]
            yield WatchReport(at=time.time(), settled=settled, parked=parked)

    async def _follow_watches(self) -> None:
        tags = sum((await self._store.count(WATCHES, {"live": True}, summing="tag")).values())
        if tags == self._tags:
            return
        since = dict((await self._store.count(WATCHES, {"live": True}, by=["id", "since"])).keys())
        queries = {name: one for name, one in self._queries.items() if since.get(name) == self._since[name]}
        for row in (await self._store.get(WATCHES, since.keys() - queries.keys())).values():
            try:
                if row.watch:
                    queries[row.id] = query_in(row.watch)
            except ValueError:
                log.warning("a watch cannot be read, and matches nothing", watch=row.id)
        self._scorer = await asyncio.to_thread(Scorer, queries)
        self._tags, self._since, self._queries = tags, since, queries

    async def _finds(self, showings: Sequence[Showing]) -> list[Find]:
        scored = await asyncio.to_thread(self._scorer.matches, [one.as_searched() for one in showings])
        first = await first_shown(self._store, (showings[one.place] for one in scored))
        finds: dict[str, Find] = {}
        for one in sorted(scored, key=lambda one: one.score):
            showing, since = showings[one.place], self._since[one.watch]
            earliest = first.get((showing.listed.image.id, showing.page), showing.since)
            # With no page to tell of, it is news only if it is what brought the image.
            if min(showing.since, earliest) > since and (showing.page or earliest >= showing.since):
                find = _find(one, showing, since)
                finds[find.match.id] = find
        return list(finds.values())


def _find(scored: Scored, showing: Showing, since: float) -> Find:
    image, sighting = showing.listed.image, showing.sighting
    text = sighting.alt or sighting.caption or sighting.title if sighting else showing.listed.appearances.text
    match = WatchMatch(
        id=row_id(scored.watch, repr(since), image.id, showing.page),
        watch=scored.watch,
        sha256=image.id,
        score=round(scored.score, 4),
        url=showing.shared_url,
        page=showing.page or None,
        crawl=showing.chain[0].crawl or None,
        text=text[:_LONGEST_TEXT],
        format=image.format,
        width=image.width,
        height=image.height,
        at=time.time(),
    )
    return Find(
        match=match, watched_since=since, sighting=sighting.id if sighting else "", shape=scored.shape
    )
