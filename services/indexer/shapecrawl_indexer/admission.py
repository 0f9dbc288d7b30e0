"""Letting seeds, links and images into the frontier, once each.

A URL has one row in a crawl, which only its host's owner writes. A URL on another indexer's host is passed on
as `discovered`. Finding a URL again can only improve its row. One that a filter keeps out gets a row too, so
that `why` can explain it and a change of the crawl's bounds can let it in.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from shapecrawl_indexer.content.fallbacks import settle_fallbacks
from shapecrawl_indexer.focused.reprioritise import Steering
from shapecrawl_indexer.focused.scorer import LinkScorer
from shapecrawl_indexer.frontier import pace
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.recrawl.policy import hastened
from shapecrawl_indexer.sight.judging import Judge
from shapecrawl_indexer.urls import outlinks, transitions
from shapecrawl_indexer.urls.candidates import Candidate, asks_again, improved, new_row
from shapecrawl_indexer.urls.filters import bounds_of, filtered
from shapecrawl_indexer.urls.scope import Scope
from shapecrawl_indexer.urls.seen import Seen
from shapecrawl_indexer.urls.traps import Traps
from shapecrawl_indexer.urls.usability import is_down
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import URLS_STATUS
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.interface import scan
from shapecrawl_store.tables import READY_QUEUES, URLS, PageRow, UrlRow, url_id
from shapecrawl_web.image_urls import is_inline
from shapecrawl_web.urls import host_of, resolve

_REVIEW_BATCH = 1000
# Keeps the links of one page in their order.
_TICK = 1e-6


def _is_an_image(alike: Sequence[Candidate]) -> bool:
    return any(candidate.kind == "image" for candidate in alike)


class Admission:
    def __init__(self, crawl_db: CrawlDb, bus: Bus, traps: Traps) -> None:
        self._crawl_db = crawl_db
        self._bus = bus
        self._traps = traps
        self._scope = Scope(crawl_db.store)
        self._steering = Steering(crawl_db)
        self._labels: dict[str, str] = {}
        self.seen = Seen()
        self.judge = Judge(crawl_db, self.scorer)

    async def scorer(self, config: CrawlConfig) -> LinkScorer:
        scorer = await self._steering.scorer(config)
        if self._labels.setdefault(config.name, scorer.label) != scorer.label:
            self._labels[config.name] = scorer.label
            self.seen = Seen()  # Its priorities are on another scale.
        return scorer

    async def admit(self, config: CrawlConfig, candidates: Iterable[Candidate]) -> dict[str, UrlRow]:
        """Returns the rows that were already stored and have changed."""
        scorer = await self.scorer(config)
        fresh, standings = self.seen.sift(config.name, candidates, adds_up=scorer.strategy.adds_up)
        mine: defaultdict[str, list[Candidate]] = defaultdict(list)
        hosts, passed_on, now = {}, [], time.time()
        for candidate in fresh:
            if resolve(candidate.url) != candidate.url and not is_inline(candidate.url):
                continue
            host = host_of(candidate.url)
            if self._crawl_db.shard.owns(host):
                mine[url_id(config.name, candidate.url)].append(candidate)
                hosts[candidate.url] = host
            else:
                status = UrlStatus(
                    url=candidate.url,
                    crawl=config.name,
                    revision=config.revision,
                    outcome="discovered",
                    at=candidate.at or now,
                    discovery=candidate.discovery(),
                )
                passed_on.append(encode(URLS_STATUS, host, status))
        if passed_on:
            await self._bus.publish(passed_on, urgent=True)
        changed = await self._store(config, mine, hosts, now) if mine else {}
        self.seen.remember(standings)
        return changed

    async def fall_back(self, pages: Collection[PageRow], crawls: CrawlConfigs) -> dict[str, UrlRow]:
        """Let in the lesser renditions that these stored pages need, and let go of those that they do not."""
        store, by_id = self._crawl_db.store, {page.id: page for page in pages}
        needed = [(url_id(one.crawl, one.page), one) for one in await settle_fallbacks(store, pages)]
        rows = await store.get(URLS, {key for key, _ in needed}) if needed else {}
        changed: dict[str, UrlRow] = {}
        for crawl in {row.crawl for row in rows.values()}:
            config = crawls.current(crawl)
            steers = (await self.scorer(config)).steers
            found = [
                outlinks.fallback(rows[key], by_id[key], sighting, by_relevance=steers)
                for key, sighting in needed
                if key in rows and sighting.crawl == crawl
            ]
            changed |= await self.admit(config, found)
        return changed

    async def review(self, config: CrawlConfig) -> None:
        """Let in what was skipped under an earlier scope, depth or detour, and keep what waits in order."""
        crawl_db = self._crawl_db
        await self._steering.tend(config, time.time())
        name, passes, scope = config.name, crawl_db.passes, config.settings.scope
        # A seed that another indexer took in can bring our hosts into its domain.
        shared = len(crawl_db.shard.partitions) < crawl_db.shard.count
        reach = f"{scope} {await self._scope.size(name, afresh=shared) if scope == 'domain' else 0}"
        if shard := await passes.due(name, "outside", reach):
            outside = {"crawl": name, "queue": "outside"}
            hosts = await crawl_db.store.count(URLS, {**outside, "slot": shard}, by=["host"])
            for host in await self._scope.inside(config, (host for (host,) in hosts)):
                while rows := await crawl_db.store.find(URLS, {**outside, "host": host}, limit=_REVIEW_BATCH):
                    await self._place_anew(config, rows)
            passes.done(name, "outside", reach)
        bounds = f"{(await self.scorer(config)).label} {bounds_of(config.settings)}"
        if shard := await passes.due(name, "aside", bounds):
            aside = {"crawl": name, "queue": "aside", "slot": shard}
            async for rows in scan(crawl_db.store, URLS, aside, _REVIEW_BATCH):
                await self._place_anew(config, rows)
            passes.done(name, "aside", bounds)

    async def drop_unwanted(self, config: CrawlConfig, rows: Sequence[UrlRow]) -> set[str]:
        """Of these waiting rows, the ids of those that are no longer let in, or no longer come first."""
        moved = {row.id: row for row in await self._place_anew(config, rows)}
        fallen = await self._steering.demote(
            await self.scorer(config), [r for r in rows if r.id not in moved]
        )
        going = [row for row in rows if row.id not in moved]
        fallen |= await self.judge.sampler.put_off(self.judge.eyes.of(config), going)
        return fallen | {row.id for row in moved.values() if row.queue not in READY_QUEUES}

    async def _place_anew(self, config: CrawlConfig, rows: Sequence[UrlRow]) -> list[UrlRow]:
        inside = await self._scope.inside(config, (row.host for row in rows if row.kind == "page"))
        scorer, settings = await self.scorer(config), config.settings
        pairs = [
            (
                row,
                filtered(
                    scorer.current(row), settings, self._traps, scorer.passes_over, inside=row.host in inside
                ),
            )
            for row in rows
        ]
        moved = [(old, new) for old, new in pairs if new is not old]
        await self._crawl_db.change(moved)
        return [new for _, new in moved]

    async def _store(
        self, config: CrawlConfig, by_id: dict[str, list[Candidate]], hosts: dict[str, str], now: float
    ) -> dict[str, UrlRow]:
        crawl_db, scorer = self._crawl_db, await self.scorer(config)
        seeds = [candidate for alike in by_id.values() for candidate in alike if candidate.seed]
        sites = {hosts[seed.url] for seed in seeds}
        if config.settings.drop_www:
            sites |= {host.removeprefix("www.") for host in sites}
        if grew := await self._scope.lacking(config.name, sites):
            await crawl_db.passes.forget(
                config.name, "outside"
            )  # First, so that a crash cannot hide the need.
            await self._scope.extend(grew)
        inside = await self._scope.inside(config, hosts.values())
        stored = await crawl_db.store.get(URLS, by_id.keys())
        await crawl_db.hosts.load(hosts[alike[0].url] for alike in by_id.values() if _is_an_image(alike))
        added, changed, revived = [], [], set()
        eye = self.judge.eyes.of(config)
        for number, (row_id, alike) in enumerate(by_id.items()):
            host, old = hosts[alike[0].url], stored.get(row_id)
            spellings = [one for one in alike if one.signed_at]
            alike = [one for one in alike if not one.signed_at] if spellings else alike
            if old:
                row, others = scorer.current(old), alike
            elif not alike:
                continue
            else:
                row = new_row(row_id, config.name, host, alike[0], now + number * _TICK, scorer.label)
                others = alike[1:]
            if others:
                row = improved(row, others, adds_up=scorer.strategy.adds_up)
                row = scorer.ranked(row) if scorer.strategy.adds_up else row
            row = eye.found_again(row, alike)
            waits = row.state == "skipped" and row.queue != "unsampled"
            if old is None or waits or row.queue in READY_QUEUES:
                row = filtered(row, config.settings, self._traps, scorer.passes_over, inside=host in inside)
            if old and any(asks_again(old, candidate) for candidate in alike):
                revived.add(host)
                if old.queue in ("resting", "revisits"):
                    row = transitions.queued_again(row)
                    row = scorer.ranked(row) if scorer.steers else row
            elif old and old.queue == "resting" and row.modified_at > old.modified_at:
                row = replace(row, due=hastened(row, now, config.settings))
            for one in spellings:
                out = row_id in crawl_db.frontier.leases
                row = transitions.respelt(row, one.written, one.signed_at, task_is_out=out)
            if _is_an_image(alike) and is_down(crawl_db.hosts[host]):
                row = transitions.held_up(row)
            if old is None:
                added.append(row)
            elif row != old:
                changed.append((old, row))
        await crawl_db.hosts.load(revived)
        for host in revived:
            crawl_db.hosts.set(pace.given_another_chance(crawl_db.hosts[host]))
        await crawl_db.add(added)
        await crawl_db.change(changed)
        if grew:
            await self.review(config)
        return {row.id: row for _, row in changed}
