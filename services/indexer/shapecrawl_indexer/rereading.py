"""Fetching pages once more when their crawl's topic, examples or match have changed.

Until a page has been read again it stays as it was judged, so a failed fetch loses nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from shapecrawl_indexer.ledger import Ledger
from shapecrawl_indexer.visits import Result, waiting_queue
from shapecrawl_runtime.crawls import Crawls
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_store.interface import NotIn, scan
from shapecrawl_store.tables import URLS, UrlRow, url_id

_BATCH = 1000
_ASKED = "asked "


class Rereading:
    def __init__(self, ledger: Ledger, crawls: Crawls) -> None:
        self._ledger = ledger
        self._crawls = crawls
        self._reviewed: dict[str, int] = {}

    async def review(self, names: Iterable[str]) -> None:
        """All of a crawl's pages, once for each revision."""
        for config in map(self._crawls.current, names):
            if self._reviewed.get(config.name) == config.revision:
                continue
            subject = config.settings.subject_id(config.classifier)
            where = {
                "crawl": config.name,
                "state": "fetched",
                "kind": NotIn(["image"]),
                "subject": NotIn([subject, _ASKED + subject]),
                "slot": self._ledger.shard,
            }
            async for rows in scan(self._ledger.store, URLS, where, _BATCH):
                await self._ask_again(config, rows)
            self._reviewed[config.name] = config.revision

    async def review_late(self, results: Iterable[Result]) -> None:
        """The pages that were under way while their crawl changed."""
        late = {
            url_id(result.crawl, result.url)
            for result in results
            if result.visit is not None and result.revision < self._crawls.current(result.crawl).revision
        }
        for row in (await self._ledger.store.get(URLS, late)).values() if late else ():
            if row.state == "fetched" and row.kind != "image":
                await self._ask_again(self._crawls.current(row.crawl), [row])

    async def _ask_again(self, config: CrawlConfig, rows: Sequence[UrlRow]) -> None:
        if config.settings.awaits_examples(config.classifier):
            return
        subject, pairs = config.settings.subject_id(config.classifier), []
        for row in rows:
            if row.queue in ("resting", "revisits", "retry") and row.subject.removeprefix(_ASKED) != subject:
                # Without validators, or the fetcher would only answer that nothing has changed.
                new = replace(row, subject=_ASKED + subject, etag=None, last_modified=None, body_hash=None)
                new.ahead, new.priority = True, 0
                pairs.append((row, replace(new, queue=waiting_queue(new))))
        await self._ledger.change(pairs)
