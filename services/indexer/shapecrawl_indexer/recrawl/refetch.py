"""Fetching URLs once more when their crawl now asks something else of them.

That is a page after a change of topic, examples, match or rendering. After a change of detectors it is an
image, unless its file is kept. Until a URL has been read again it stays as it was judged, so a failed fetch
loses nothing.
"""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import replace

from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.transitions import Result
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.urls import Kind
from shapecrawl_store.interface import NotIn, scan
from shapecrawl_store.tables import URLS, UrlRow, url_id

_BATCH = 1000
_ASKED = "asked "
_KINDS: tuple[Kind, ...] = ("page", "image")
OnStoredImages = Callable[[Collection[str], Sequence[str]], Awaitable[None]]
"""Given hashes and detectors."""


class Refetcher:
    def __init__(
        self, crawl_db: CrawlDb, crawls: CrawlConfigs, on_stored_images: OnStoredImages | None
    ) -> None:
        """`on_stored_images` takes the place of fetching images again, where their files are kept."""
        self._on_stored_images = on_stored_images
        self._crawl_db = crawl_db
        self._crawls = crawls

    async def review(self, names: Iterable[str]) -> None:
        """All of a crawl's URLs, once for each thing that it asks of them."""
        passes = self._crawl_db.passes
        for config in map(self._crawls.current, names):
            for kind in _KINDS:
                subject = _subject(config, kind)
                purpose = config.name, f"{kind}s", repr(subject)
                if shard := await passes.due(*purpose):
                    if subject is not None:
                        await self._ask_all_again(config.name, kind, subject, shard)
                    passes.done(*purpose)

    async def review_late(self, results: Iterable[Result]) -> None:
        """The URLs that were under way while their crawl changed."""
        late = {
            url_id(result.crawl, result.url)
            for result in results
            if result.visit is not None and result.revision < self._crawls.current(result.crawl).revision
        }
        for row in (await self._crawl_db.store.get(URLS, late)).values() if late else ():
            subject = _subject(self._crawls.current(row.crawl), row.kind)
            if row.state == "fetched" and subject is not None:
                await self._ask_again([row], subject)

    async def _ask_all_again(self, crawl: str, kind: Kind, subject: str, shard: Shard) -> None:
        where = {
            "crawl": crawl,
            "state": "fetched",
            "kind": "image" if kind == "image" else NotIn(["image"]),
            "subject": NotIn([subject, _ASKED + subject]),
            "slot": shard,
        }
        async for rows in scan(self._crawl_db.store, URLS, where, _BATCH, key="url"):
            await self._ask_again(rows, subject)

    async def _ask_again(self, rows: Sequence[UrlRow], subject: str) -> None:
        if self._on_stored_images and rows[0].kind == "image":
            await self._on_stored_images({row.content_hash or "" for row in rows}, subject.split())
            await self._crawl_db.change([(row, replace(row, subject=subject)) for row in rows])
            return
        pairs = []
        for row in rows:
            if row.queue in transitions.BETWEEN_VISITS and row.subject.removeprefix(_ASKED) != subject:
                pairs.append((row, transitions.sent_ahead(replace(row, subject=_ASKED + subject))))
        await self._crawl_db.change(pairs)


def _subject(config: CrawlConfig, kind: Kind) -> str | None:
    """None while there is nothing to read such URLs again for."""
    settings = config.settings
    if kind == "image":
        return " ".join(settings.wanted_detectors) or None
    return (
        None
        if settings.awaits_examples(config.classifier)
        else settings.reading_id(config.classifier, config.sees)
    )
