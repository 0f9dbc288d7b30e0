"""Applying a batch of results: at least once delivered, once applied.

A result counts only if it carries its URL's current visit number. Its effects, which bear repeating,
are written first, and then the number moves on.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from shapecrawl_indexer import discoveries
from shapecrawl_indexer.admission import Admission
from shapecrawl_indexer.candidates import Candidate
from shapecrawl_indexer.contents import Contents
from shapecrawl_indexer.duplicates import originals_of
from shapecrawl_indexer.ledger import Ledger
from shapecrawl_indexer.revisiting import Revisits
from shapecrawl_indexer.traps import Traps
from shapecrawl_indexer.visits import MOST_HOPS, Result, after_result, is_same_page
from shapecrawl_runtime.crawls import Crawls
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.urls import host_of
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import ParsedPage
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.tables import URLS, UrlRow, url_id


@dataclass
class _Effects:
    candidates: defaultdict[str, list[Candidate]] = field(default_factory=lambda: defaultdict(list))
    pages: list[tuple[UrlRow, ParsedPage]] = field(default_factory=list)
    sitemaps: list[tuple[UrlRow, ParsedPage]] = field(default_factory=list)
    images: list[tuple[UrlRow | None, ExtractedShapes]] = field(default_factory=list)
    redirects: list[tuple[UrlRow, str]] = field(default_factory=list)
    unreadable: list[UrlStatus] = field(default_factory=list)
    withdrawn: list[UrlRow] = field(default_factory=list)
    closing: dict[str, Result] = field(default_factory=dict)

    def add_untasked(self, event: Result) -> None:
        if isinstance(event, ExtractedShapes):
            self.images.append((None, event))
        elif isinstance(event, UrlStatus):
            self.unreadable.append(event)


def answers_task(event: Result) -> bool:
    return event.visit is not None and not (isinstance(event, UrlStatus) and event.outcome == "discovered")


def _is_no_sitemap(row: UrlRow, page: ParsedPage) -> bool:
    """Many sites answer any path with a page. One that they redirect to is a page of theirs, though."""
    return (row.kind, page.kind) == ("sitemap", "page") and not (
        row.hops and row.host == host_of(row.page or "")
    )


class Results:
    def __init__(
        self,
        ledger: Ledger,
        admission: Admission,
        revisits: Revisits,
        traps: Traps,
        crawls: Crawls,
        settings: Settings,
    ) -> None:
        self._revisits = revisits
        self._ledger = ledger
        self._admission = admission
        self._traps = traps
        self._crawls = crawls
        self._settings = settings
        self._contents = Contents(ledger.store)

    async def apply(self, events: Sequence[Result]) -> None:
        events, effects, now = await self._since_purge(events), _Effects(), time.time()
        ids = [url_id(event.crawl, event.url) if answers_task(event) else "" for event in events]
        rows = await self._ledger.store.get(URLS, set(filter(None, ids)))
        for row_id, event in zip(ids, events, strict=True):
            if isinstance(event, UrlStatus) and event.outcome == "discovered":
                guide = await self._admission.guide(self._crawls.current(event.crawl))
                effects.candidates[event.crawl].append(guide.received(discoveries.announced(event)))
            elif not row_id:
                effects.add_untasked(event)
            elif (row := rows.get(row_id)) and row.visit == event.visit and row_id not in effects.closing:
                await self._note(row, event, effects)
        await self._contents.withdraw(effects.withdrawn)
        await self._contents.put_pages(effects.pages)
        await self._contents.put_sitemaps(effects.sitemaps)
        await self._contents.put_images(effects.images)
        await self._contents.put_redirects(effects.redirects, now)
        await self._contents.put_unreadable(effects.unreadable)
        for crawl, candidates in effects.candidates.items():
            rows |= await self._admission.admit(self._crawls.current(crawl), candidates)
        await self._close(rows, effects, now)

    async def _since_purge(self, events: Sequence[Result]) -> list[Result]:
        hosts, names = self._ledger.hosts, [host_of(event.url) for event in events]
        await hosts.load(names)
        return [
            event
            for name, event in zip(names, events, strict=True)
            if (event.at if isinstance(event, UrlStatus) else event.fetch.at) >= hosts[name].purged_at
        ]

    async def _note(self, row: UrlRow, result: Result, effects: _Effects) -> None:
        found, settings = effects.candidates[row.crawl], self._crawls.current(row.crawl).settings
        guide = await self._admission.guide(self._crawls.current(row.crawl))
        if isinstance(result, ParsedPage) and _is_no_sitemap(row, result):
            task, fetch = result.reference(), result.fetch
            result = UrlStatus(**task, outcome="gone", reason="not_a_sitemap", at=fetch.at, fetch=fetch)
        if isinstance(result, ParsedPage) and is_same_page(row, result):
            pass  # Taking in its passing links and adverts would grow the crawl at each visit.
        elif isinstance(result, ParsedPage):
            if result.kind == "sitemap":
                led_to = list(discoveries.in_sitemap(row, result))
                effects.sitemaps.append((row, result))
            else:
                led_to = list(discoveries.on_page(row, result, settings, self._barren(row, result)))
                effects.pages += [(row, result)] if result.last else []
            guide.score(row, result, led_to, partial(self._admission.seen.has, row.crawl))
            found.extend(led_to)
            if not result.last:
                return
            if result.kind == "page" and discoveries.leads_to_sitemaps(row, settings):
                found.extend(map(guide.received, discoveries.sitemaps_of(row, result.fetch)))
        elif isinstance(result, ExtractedShapes):
            effects.images.append((row, result))
        elif result.outcome == "redirected":
            target = discoveries.target_of(row.url, result.location)
            if target is None or await self._is_loop(row, target):
                reason = "redirect_loop" if target else "bad_redirect"
                result = result.model_copy(update={"outcome": "failed", "reason": reason, "retry": False})
            else:
                found.append(guide.received(discoveries.redirect_target(row, target, result.at)))
                effects.redirects += [(row, target)] if row.kind == "image" else []
        elif result.outcome in ("gone", "filtered"):
            guide.came_to_nothing(row)
        if row.visits and self._ends_its_content(row, result):
            effects.withdrawn.append(row)
        effects.closing[row.id] = result

    def _ends_its_content(self, row: UrlRow, result: Result) -> bool:
        after = after_result(row, result, 0, self._settings.retry_delay)
        if after.kind != row.kind:
            return True
        # An image's redirect replaces its resolution, so the image is never unlisted in between.
        replaced = row.kind == "image" and after.state == "redirected"
        return after.state not in ("fetched", row.state) and not replaced

    def _barren(self, row: UrlRow, page: ParsedPage) -> int:
        if not page.last:
            return 0
        new = any(not self._admission.seen.has(row.crawl, image.url, "image") for image in page.images)
        return self._traps.observe(row, page, new_images=new)

    async def _is_loop(self, row: UrlRow, target: str) -> bool:
        """Whether the target is too many hops away, or is known to lead back here."""
        url: str | None = target
        for _ in range(MOST_HOPS):
            if url is None or url == row.url:
                break
            onward = (await self._ledger.store.get(URLS, [key := url_id(row.crawl, url)])).get(key)
            url = discoveries.target_of(url, onward.location) if onward and onward.location else None
        return url == row.url or row.hops >= MOST_HOPS

    async def _close(self, rows: dict[str, UrlRow], effects: _Effects, now: float) -> None:
        originals, pairs = await originals_of(self._ledger.store, effects.pages), []
        for row_id, result in effects.closing.items():
            row, status = rows[row_id], result if isinstance(result, UrlStatus) else None
            self._ledger.hosts.observe(row.host, row.crawl, result.fetch, status)
            closed = after_result(row, result, now, self._settings.retry_delay)
            closed.duplicate_of = originals.get(row_id, row.duplicate_of)
            pairs.append((row, closed))
        await self._revisits.plan([pair for pair in pairs if pair[1].queue == "resting"], now)
        await self._ledger.change(pairs)
