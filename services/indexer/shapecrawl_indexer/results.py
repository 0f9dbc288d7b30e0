"""Applying a batch of results: at least once delivered, once applied.

A result counts only if it carries its URL's current visit number. Its effects, which bear repeating,
are written first, and then the number moves on.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from shapecrawl_indexer import discoveries
from shapecrawl_indexer.admission import Admission, Candidate
from shapecrawl_indexer.contents import Contents
from shapecrawl_indexer.ledger import Ledger
from shapecrawl_indexer.visits import Result, after_result
from shapecrawl_runtime.crawls import Crawls
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import ParsedPage
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.tables import URLS, UrlRow, url_id


@dataclass
class _Effects:
    candidates: defaultdict[str, list[Candidate]] = field(default_factory=lambda: defaultdict(list))
    pages: list[tuple[UrlRow, ParsedPage]] = field(default_factory=list)
    images: list[tuple[UrlRow | None, ExtractedShapes]] = field(default_factory=list)
    redirects: list[tuple[UrlRow, str]] = field(default_factory=list)
    unreadable: list[UrlStatus] = field(default_factory=list)
    closing: dict[str, Result] = field(default_factory=dict)

    def add_untasked(self, event: Result) -> None:
        if isinstance(event, ExtractedShapes):
            self.images.append((None, event))
        elif isinstance(event, UrlStatus) and event.outcome == "discovered":
            self.candidates[event.crawl].append(discoveries.announced(event))
        elif isinstance(event, UrlStatus):
            self.unreadable.append(event)

    def add_result(self, row: UrlRow, result: Result) -> None:
        if isinstance(result, ParsedPage):
            self.candidates[row.crawl].extend(discoveries.on_page(row, result))
            if not result.last:
                return
            self.pages.append((row, result))
        elif isinstance(result, ExtractedShapes):
            self.images.append((row, result))
        elif result.outcome == "redirected" and (target := discoveries.redirect_target(row, result)):
            self.candidates[row.crawl].append(target)
            if row.kind == "image":
                self.redirects.append((row, target.url))
        self.closing[row.id] = result


def answers_task(event: Result) -> bool:
    return event.visit is not None and not (isinstance(event, UrlStatus) and event.outcome == "discovered")


class Results:
    def __init__(self, ledger: Ledger, admission: Admission, crawls: Crawls, settings: Settings) -> None:
        self._ledger = ledger
        self._admission = admission
        self._crawls = crawls
        self._settings = settings
        self._contents = Contents(ledger.store)

    async def apply(self, events: Sequence[Result]) -> None:
        effects, now = _Effects(), time.time()
        ids = [url_id(event.crawl, event.url) if answers_task(event) else "" for event in events]
        rows = await self._ledger.store.get(URLS, set(filter(None, ids)))
        for row_id, event in zip(ids, events, strict=True):
            if not row_id:
                effects.add_untasked(event)
            elif (row := rows.get(row_id)) and row.visit == event.visit and row_id not in effects.closing:
                effects.add_result(row, event)
        await self._contents.put_pages(effects.pages)
        await self._contents.put_images(effects.images)
        await self._contents.put_redirects(effects.redirects, now)
        await self._contents.put_unreadable(effects.unreadable)
        improved: dict[str, UrlRow] = {}
        for crawl, candidates in effects.candidates.items():
            improved |= await self._admission.admit(self._crawls.current(crawl), candidates)
        await self._close([(improved.get(key, rows[key]), end) for key, end in effects.closing.items()], now)

    async def _close(self, closing: Sequence[tuple[UrlRow, Result]], now: float) -> None:
        hosts = self._ledger.hosts
        await hosts.load(row.host for row, _ in closing)
        for row, result in closing:
            hosts.observe(
                row.host, row.crawl, result.fetch, result if isinstance(result, UrlStatus) else None
            )
        retry_delay = self._settings.retry_delay
        await self._ledger.change([(row, after_result(row, end, now, retry_delay)) for row, end in closing])
