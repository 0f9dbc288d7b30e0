"""Applying a batch of results: at least once delivered, once applied.

A result counts only if it carries its URL's current visit number. Its effects, which bear repeating,
are written first, and then the number moves on.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from shapecrawl_indexer.admission import Admission
from shapecrawl_indexer.content.duplicates import originals_of
from shapecrawl_indexer.content.fallbacks import hold_up_images
from shapecrawl_indexer.content.files import release_arrivals
from shapecrawl_indexer.content.inlines import keep_inlines, release_inlines
from shapecrawl_indexer.content.lists import put_list_rows
from shapecrawl_indexer.content.resolutions import ADDED
from shapecrawl_indexer.content.spellings import new_spellings, under_known_urls
from shapecrawl_indexer.content.styles import Styles, refuses_images
from shapecrawl_indexer.content.writer import Contents
from shapecrawl_indexer.frontier.blocks import Blocks
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.recrawl.doubts import Doubts
from shapecrawl_indexer.recrawl.scheduler import Revisits
from shapecrawl_indexer.urls import outlinks, round_trips
from shapecrawl_indexer.urls.candidates import Candidate
from shapecrawl_indexer.urls.losses import Loss, dropped_by_sitemap, is_held, is_opt_out, loss_of, whole
from shapecrawl_indexer.urls.transitions import (
    MOST_HOPS,
    REMOVED,
    SIGNED_ANEW,
    UNSPELT,
    Result,
    after_result,
    is_same_page,
)
from shapecrawl_indexer.urls.traps import Traps
from shapecrawl_indexer.urls.usability import is_for_an_old_signature
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import OFF_TOPIC, InlineFile, ParsedPage
from shapecrawl_schemas.urls import Outcome, UrlStatus
from shapecrawl_store.interface import In
from shapecrawl_store.removals import removed_among
from shapecrawl_store.tables import HOSTS, PAGES, URLS, PageRow, UrlRow, url_id
from shapecrawl_web.urls import host_of, resolve


@dataclass(slots=True)
class _Visit:
    """A result that closes its URL's visit."""

    row: UrlRow
    result: Result
    loss: Loss | None = None
    """What the result would take away."""
    doubted: bool = False
    """That is not yet believed."""


@dataclass
class _Effects:
    candidates: defaultdict[str, list[Candidate]] = field(default_factory=lambda: defaultdict(list))
    pages: list[tuple[UrlRow, ParsedPage]] = field(default_factory=list)
    pages_in_doubt: list[tuple[UrlRow, ParsedPage]] = field(default_factory=list)
    sitemaps: list[tuple[UrlRow, ParsedPage]] = field(default_factory=list)
    images: list[tuple[UrlRow | None, ExtractedShapes]] = field(default_factory=list)
    files: list[tuple[UrlRow, InlineFile]] = field(default_factory=list)
    redirects: list[tuple[UrlRow, str]] = field(default_factory=list)
    round_trips: list[str] = field(default_factory=list)
    """The rows that redirects have led back to, and that are to be asked again."""
    unreadable: list[UrlStatus] = field(default_factory=list)
    withdrawn: list[UrlRow] = field(default_factory=list)
    opted_out: list[UrlRow] = field(default_factory=list)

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


def _only_adds(row: UrlRow, page: ParsedPage) -> bool:
    """A page that was not rendered in full may still show all that it did. An opt-out counts, though."""
    return page.fetch.rendering == "incomplete" and is_held(row) and not page.refusal


def _as_status(
    result: ParsedPage | ExtractedShapes, outcome: Outcome, reason: str, detail: str = ""
) -> UrlStatus:
    fetch = result.fetch
    return UrlStatus(
        **result.reference(), outcome=outcome, reason=reason, detail=detail, at=fetch.at, fetch=fetch
    )


class Results:
    def __init__(
        self,
        crawl_db: CrawlDb,
        admission: Admission,
        revisits: Revisits,
        blocks: Blocks,
        traps: Traps,
        crawls: CrawlConfigs,
        settings: Settings,
    ) -> None:
        self._revisits = revisits
        self._crawl_db = crawl_db
        self._admission = admission
        self._blocks = blocks
        self._traps = traps
        self._crawls = crawls
        self._settings = settings
        self._contents = Contents(crawl_db.store)
        self._doubts = Doubts(crawl_db, crawls, settings)

    async def apply(self, events: Sequence[Result]) -> None:
        store, contents = self._crawl_db.store, self._contents
        events, effects, now = await self._since_purge(events), _Effects(), time.time()
        ids = [url_id(event.crawl, event.url) if answers_task(event) else "" for event in events]
        rows = await store.get(URLS, set(filter(None, ids)))
        removed = await removed_among(
            store, {one.sha256 for one in events if isinstance(one, ExtractedShapes)}
        )
        read = {key for key, event in zip(ids, events, strict=True) if key and isinstance(event, ParsedPage)}
        pages = await store.get(PAGES, read)
        # First, so that an answer to an outdated signature in the same batch is known for one.
        for at, (row_id, event) in enumerate(zip(ids, events, strict=True)):
            row = rows.get(row_id)
            if isinstance(event, ParsedPage) and row and row.visit == event.visit and row_id in pages:
                events[at] = page = await under_known_urls(store, pages[row_id], event)
                if spellings := list(new_spellings(pages[row_id], page)):
                    rows |= await self._admission.admit(self._crawls.current(row.crawl), spellings)
                    await contents.put_spellings(pages[row_id], page)
        visits: dict[str, _Visit] = {}
        judge, unjudged = self._admission.judge, dict[str, ExtractedShapes]()
        for row_id, event in zip(ids, events, strict=True):
            row = rows.get(row_id)
            if isinstance(event, UrlStatus) and event.outcome == "discovered":
                scorer = await self._admission.scorer(self._crawls.current(event.crawl))
                effects.candidates[event.crawl].append(scorer.received(outlinks.announced(event)))
            elif not row_id:
                effects.add_untasked(event)
            elif row and row.visit == event.visit and isinstance(event, ParsedPage) and event.file:
                effects.files.append((row, event.file))
            elif row and row.visit == event.visit and row_id not in visits and row_id not in unjudged:
                result = await self._understood(row, event, removed, effects)
                if isinstance(result, ExtractedShapes) and judge.must_hold(
                    self._crawls.current(row.crawl), row, result
                ):
                    unjudged[row_id] = result
                    continue
                await self._follow_links(row, result, effects)
                if not isinstance(result, ParsedPage) or result.last:
                    visits[row_id] = _Visit(row, result)
        await keep_inlines(store, effects.files)
        await contents.put_sitemaps(effects.sitemaps)
        await self._weigh(list(visits.values()), pages, now)
        for visit in visits.values():
            await self._note(visit, effects)
        await contents.withdraw(effects.opted_out, grace=False)
        await contents.withdraw(effects.withdrawn, grace=True)
        stored = await contents.put_pages(effects.pages, pages)
        stored += await contents.put_pages_in_doubt(effects.pages_in_doubt, pages)
        await contents.put_images(effects.images)
        await contents.put_redirects(effects.redirects, now)
        await contents.put_unreadable(effects.unreadable)
        await self._apply_styles(list(visits.values()), effects)
        for crawl, candidates in effects.candidates.items():
            rows |= await self._admission.admit(self._crawls.current(crawl), candidates)
        await put_list_rows(store, [event for event in events if isinstance(event, UrlStatus)])
        rows |= await self._admission.fall_back(stored, self._crawls)
        await self._close([replace(one, row=rows[one.row.id]) for one in visits.values()], effects, now)
        await judge.hold([(rows[key], image) for key, image in unjudged.items()])
        if effects.round_trips:
            stops = (await self._crawl_db.store.get(URLS, set(effects.round_trips))).values()
            await self._crawl_db.change([(stop, round_trips.asked_again(stop)) for stop in stops])

    async def _apply_styles(self, visits: Sequence[_Visit], effects: _Effects) -> None:
        styles = Styles(self._crawl_db.store, effects.candidates)
        await styles.withdraw(effects.opted_out, grace=False)
        await styles.withdraw(effects.withdrawn, grace=True)
        await styles.put(
            [(one.row, one.result) for one in visits if not one.doubted or refuses_images(one.result)]
        )

    async def _since_purge(self, events: Sequence[Result]) -> list[Result]:
        """Without the older news of a purged host, and without the links that its pages gave."""
        hosts, names = self._crawl_db.hosts, [host_of(event.url) for event in events]
        await hosts.load(names)
        sources = [_linking_host(event) for event in events]
        # From the store, since another indexer owns them.
        linking = await self._crawl_db.store.get(HOSTS, set(filter(None, sources)))
        kept = []
        for name, source, event in zip(names, sources, events, strict=True):
            purged_at = max(hosts[name].purged_at, linking[source].purged_at if source in linking else 0)
            if (event.at if isinstance(event, UrlStatus) else event.fetch.at) >= purged_at:
                kept.append(event)
        return kept

    async def _understood(
        self, row: UrlRow, result: Result, removed: Collection[str], effects: _Effects
    ) -> Result:
        """Some results mean something else than they say."""
        if isinstance(result, ExtractedShapes):
            return _as_status(result, "filtered", REMOVED) if result.sha256 in removed else result
        if isinstance(result, ParsedPage):
            if _is_no_sitemap(row, result):
                return _as_status(result, "gone", "not_a_sitemap")
            if result.login and row.seed and not is_same_page(row, result):
                return _as_status(result, "failed", "login", "it is only a login page")
        elif is_for_an_old_signature(row, result):
            return result.model_copy(update={"outcome": "deferred", "reason": SIGNED_ANEW})
        elif result.outcome == "redirected":
            if row.written and resolve(result.location or "") == row.url:
                return result.model_copy(update={"outcome": "deferred", "reason": UNSPELT})
            target = outlinks.target_of(row.url, result.location)
            store = self._crawl_db.store
            if target and result.ask_again and (stop := await round_trips.next_stop(store, row, target)):
                effects.round_trips.append(stop.id)
            elif target is None or await self._is_loop(row, target):
                reason = "redirect_loop" if target else "bad_redirect"
                return result.model_copy(update={"outcome": "failed", "reason": reason, "retry": False})
        return result

    async def _follow_links(self, row: UrlRow, page: Result, effects: _Effects) -> None:
        # Taking in an unchanged page's passing links and adverts would grow the crawl at each visit.
        if not isinstance(page, ParsedPage) or is_same_page(row, page):
            return
        if row.kind == "image" and is_held(row):
            return  # More likely a notice than a page that has taken the image's place.
        found, config = effects.candidates[row.crawl], self._crawls.current(row.crawl)
        scorer = await self._admission.scorer(config)
        if page.kind == "sitemap":
            led_to = list(outlinks.in_sitemap(row, page))
            effects.sitemaps.append((row, page))
        else:
            led_to = list(outlinks.on_page(row, page, config.settings, self._barren(row, page)))
        scorer.score(row, page, led_to, partial(self._admission.seen.has, row.crawl))
        found.extend(led_to)
        if page.last and page.kind == "page" and outlinks.leads_to_sitemaps(row, config.settings):
            found.extend(map(scorer.received, outlinks.sitemaps_of(row, page.fetch)))

    async def _weigh(self, visits: Sequence[_Visit], pages: dict[str, PageRow], now: float) -> None:
        """All are heard before any is believed, since each tells of its host."""
        for visit in visits:
            row, result = visit.row, visit.result
            if not isinstance(result, ParsedPage) or not (
                is_same_page(row, result) or _only_adds(row, result)
            ):
                visit.loss = loss_of(row, result, pages.get(row.id), self._settings.opt_outs)
                if isinstance(result, ParsedPage) and row.kind == result.kind == "sitemap" and is_held(row):
                    drops = await self._contents.sitemap_drops_images(row)
                    visit.loss = dropped_by_sitemap(row, result) if drops else None
            gone = isinstance(result, UrlStatus) and result.outcome == "gone"
            if (visit.loss or gone) and await self._doubts.may_have_expired(row):
                # It says nothing of the picture or of its host, even with a 410.
                visit.loss = visit.loss or Loss("expired", "its signature may have expired", whole(row))
                visit.doubted = True
                continue
            self._doubts.hear(row, result, visit.loss, now)
            self._blocks.hear(row, result)
        answering = [visit.row.id for visit in visits if is_held(visit.row)]
        for visit in visits:
            if visit.loss and not visit.doubted:
                visit.doubted = not await self._doubts.believes(visit.row, answering, now)

    async def _note(self, visit: _Visit, effects: _Effects) -> None:
        row, result = visit.row, visit.result
        scorer = await self._admission.scorer(self._crawls.current(row.crawl))
        if isinstance(result, ParsedPage):
            if result.kind == "page" and not is_same_page(row, result):
                if not visit.doubted and not _only_adds(row, result):
                    effects.pages.append((row, result))
                elif row.kind == "page":
                    effects.pages_in_doubt.append((row, result))
        elif isinstance(result, ExtractedShapes):
            if not visit.doubted:
                effects.images.append((row, result))
        elif result.outcome == "redirected":
            target = outlinks.target_of(row.url, result.location)
            if target and not (visit.doubted and row.kind == "image"):
                found = scorer.received(outlinks.redirect_target(row, target, result))
                effects.candidates[row.crawl].append(found)
                if row.kind == "image":
                    effects.redirects.append((row, target))
                scorer.missed(row, [] if self._admission.seen.has(row.crawl, target, row.kind) else [found])
        elif result.outcome == "failed" and not result.retry:
            scorer.missed(row)
        elif result.outcome in ("gone", "filtered"):
            scorer.came_to_nothing(row)
        if row.visits and not visit.doubted and self._ends_its_content(visit):
            (effects.opted_out if self._opts_out(result) else effects.withdrawn).append(row)

    def _ends_its_content(self, visit: _Visit) -> bool:
        row = visit.row
        after = after_result(row, visit.result, 0, self._settings.retry_delay)
        if after.kind != row.kind or (row.kind == "sitemap" and visit.loss):
            return True
        # An image's redirect replaces its resolution, so the image is never unlisted in between.
        replaced = row.kind == "image" and after.state == "redirected"
        return after.state not in ("fetched", row.state) and not replaced

    def _opts_out(self, result: Result) -> bool:
        if isinstance(result, UrlStatus):
            return is_opt_out(result, self._settings.opt_outs)
        return isinstance(result, ParsedPage) and bool(result.refusal)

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
            key = url_id(row.crawl, url)
            onward = (await self._crawl_db.store.get(URLS, [key])).get(key)
            url = outlinks.target_of(url, onward.location) if onward and onward.location else None
        return url == row.url or row.hops >= MOST_HOPS

    async def _close(self, visits: Sequence[_Visit], effects: _Effects, now: float) -> None:
        crawl_db, pairs = self._crawl_db, []
        originals = await originals_of(crawl_db.store, effects.pages)
        for visit in visits:
            row, result = visit.row, visit.result
            status = result if isinstance(result, UrlStatus) else None
            crawl_db.hosts.observe(row.host, row.crawl, result.fetch, status)
            doubted = visit.loss if visit.doubted else None
            closed = after_result(row, result, now, self._settings.retry_delay, doubted)
            closed.duplicate_of = originals.get(row.id, row.duplicate_of)
            pairs.append((row, closed))
        believed = [visit.row for visit in visits if visit.loss and not visit.doubted]
        crawl_db.hosts.forget_answers([*believed, *effects.withdrawn, *effects.opted_out])
        resting = [(old, new) for old, new in pairs if new.queue == "resting" and not new.unshown]
        self._revisits.survey(new for old, new in pairs if new.visits > old.visits)
        await self._revisits.plan(resting, now)
        self._revisits.retire(new for _, new in pairs if new.reason == OFF_TOPIC)
        self._doubts.hasten([new for _, new in resting])
        await crawl_db.change(pairs)
        await release_inlines(crawl_db.store, (new for _, new in pairs))
        await self._doubts.call_witnesses([new for _, new in resting if new.missing], now)
        await self._blocks.follow_up()
        await hold_up_images(crawl_db, {visit.row.host for visit in visits})
        await self._release_files(visits, effects)

    async def _release_files(self, visits: Sequence[_Visit], effects: _Effects) -> None:
        """Those that were fetched or added, and did not become an image."""
        sources = [url_id(ADDED, file.url) for file in effects.unreadable]
        for visit in visits:
            failed = isinstance(visit.result, UrlStatus) and visit.result.outcome in ("failed", "filtered")
            if failed or visit.doubted:
                sources.append(visit.row.id)
        if sources:
            await release_arrivals(self._crawl_db.store, {"source": In(sources)})


def _linking_host(event: Result) -> str:
    found = event.discovery if isinstance(event, UrlStatus) else None
    return host_of(found.page) if found and found.page else ""
