"""Letting seeds, links and images into the frontier, once each."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from shapecrawl_indexer import pace
from shapecrawl_indexer.ledger import Ledger
from shapecrawl_indexer.scope import Scope
from shapecrawl_indexer.visits import waiting_queue
from shapecrawl_runtime.bus import Bus
from shapecrawl_runtime.ownership import slot_of
from shapecrawl_runtime.recent import Recent
from shapecrawl_runtime.urls import host_of, resolve
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import URLS_STATUS
from shapecrawl_schemas.urls import Discovery, Kind, UrlStatus
from shapecrawl_store.interface import AtMost, Where
from shapecrawl_store.tables import READY_QUEUES, URLS, UrlRow, url_id

_SEEN_URLS = 200_000
_REVIEW_BATCH = 1000
# Keeps the links of one page in their order.
_TICK = 1e-6


@dataclass(slots=True)
class Candidate:
    """A `Discovery` with its URL. Not a model, because every link on every page makes one."""

    url: str
    kind: Kind = "page"
    seed: bool = False
    depth: int = 0
    priority: float = 0
    hops: int = 0
    page: str | None = None
    text: str = ""
    at: float = 0

    def discovery(self) -> Discovery:
        return Discovery(**{name: getattr(self, name) for name in Discovery.model_fields})


class Admission:
    def __init__(self, ledger: Ledger, bus: Bus) -> None:
        self._ledger = ledger
        self._bus = bus
        self._scope = Scope(ledger.store)
        self._seen: Recent[tuple[str, str, Kind], tuple[int, float]] = Recent(_SEEN_URLS)
        self._reviewed: dict[str, tuple[int, int]] = {}

    async def admit(self, config: CrawlConfig, candidates: Iterable[Candidate]) -> dict[str, UrlRow]:
        """Returns the rows that were already stored and have changed."""
        fresh = self._not_seen(config.name, candidates)
        mine: defaultdict[str, list[Candidate]] = defaultdict(list)
        hosts, passed_on, now = {}, [], time.time()
        for candidate in fresh:
            if resolve(candidate.url) != candidate.url:
                continue
            host = host_of(candidate.url)
            if self._ledger.shard.owns(host):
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
        for candidate in fresh:
            self._seen.put(
                (config.name, candidate.url, candidate.kind), (candidate.depth, candidate.priority)
            )
        return changed

    async def review(self, config: CrawlConfig, *, scope_grew: bool = False) -> None:
        """Let in what was skipped under an earlier scope or depth."""
        ledger = self._ledger
        # A seed that another indexer took in can bring our hosts into its domain.
        shared = config.settings.scope == "domain" and len(ledger.shard.partitions) < ledger.shard.count
        state = config.revision, await self._scope.size(config.name) if shared else 0
        if self._reviewed.get(config.name) == state and not scope_grew:
            return
        skipped = {"crawl": config.name, "slot": ledger.shard}
        outside = await ledger.store.count(URLS, {**skipped, "queue": "outside"}, by=["host"])
        for host in await self._scope.inside(config, (host for (host,) in outside)):
            await self._release(config, {"crawl": config.name, "queue": "outside", "host": host})
        most = config.settings.max_depth
        shallow = {} if most is None else {"depth": AtMost(most)}
        await self._release(config, {**skipped, "queue": "too_deep", **shallow})
        self._reviewed[config.name] = state

    async def _release(self, config: CrawlConfig, where: Where) -> None:
        while rows := await self._ledger.store.find(URLS, where, limit=_REVIEW_BATCH):
            await self._ledger.change([(row, _placed(row, config, inside=True)) for row in rows])

    def _not_seen(self, crawl: str, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Those that are new, or better than the last time. A seed always counts."""
        fresh, in_batch = [], dict[tuple[str, str, Kind], tuple[int, float]]()
        for candidate in candidates:
            key = crawl, candidate.url, candidate.kind
            seen = in_batch.get(key) or self._seen.get(key)
            if not seen or candidate.seed or candidate.depth < seen[0] or candidate.priority > seen[1]:
                in_batch[key] = candidate.depth, candidate.priority
                fresh.append(candidate)
        return fresh

    async def _store(
        self, config: CrawlConfig, by_id: dict[str, list[Candidate]], hosts: dict[str, str], now: float
    ) -> dict[str, UrlRow]:
        ledger = self._ledger
        seeds = [candidate for alike in by_id.values() for candidate in alike if candidate.seed]
        grew = bool(seeds) and await self._scope.extend(config.name, (hosts[seed.url] for seed in seeds))
        inside = await self._scope.inside(config, hosts.values())
        stored = await ledger.store.get(URLS, by_id.keys())
        added, changed, revived = [], [], set()
        for number, (row_id, alike) in enumerate(by_id.items()):
            host, old = hosts[alike[0].url], stored.get(row_id)
            row = old or _new_row(row_id, config.name, host, alike[0], now + number * _TICK)
            row = _improved(row, alike)
            if old is None or row.state == "skipped" or row.queue in READY_QUEUES:
                row = _placed(row, config, inside=host in inside)
            if old and any(_asks_again(old, candidate) for candidate in alike):
                revived.add(host)
                if old.queue == "resting":
                    row = replace(row, state="queued", reason="", detail="", queue=waiting_queue(row))
            if old is None:
                added.append(row)
            elif row != old:
                changed.append((old, row))
        await ledger.hosts.load(revived)
        for host in revived:
            ledger.hosts.set(pace.given_another_chance(ledger.hosts[host]))
        await ledger.add(added)
        await ledger.change(changed)
        if grew:
            await self.review(config, scope_grew=True)
        return {row.id: row for _, row in changed}


def _new_row(row_id: str, crawl: str, host: str, first: Candidate, now: float) -> UrlRow:
    return UrlRow(
        row_id,
        crawl,
        first.url,
        host,
        slot_of(host),
        kind=first.kind,
        seed=first.seed,
        depth=first.depth,
        priority=first.priority,
        hops=first.hops,
        page=first.page,
        text=first.text,
        found_at=now,
    )


def _improved(row: UrlRow, candidates: Sequence[Candidate]) -> UrlRow:
    for found in candidates:
        if found.depth < row.depth or (found.seed and not row.seed):
            row = replace(row, depth=min(row.depth, found.depth), seed=row.seed or found.seed)
        if row.state in ("queued", "skipped") and row.queue != "leased":
            if found.priority > row.priority:
                row = replace(row, priority=found.priority)
            # An image is wanted wherever it lies, even if a link to it was not.
            if found.kind == "image" and row.kind == "page" and not row.seed:
                row = replace(row, kind="image", page=found.page, text=found.text)
    return row


def _placed(row: UrlRow, config: CrawlConfig, *, inside: bool) -> UrlRow:
    """A waiting or skipped row, in the queue where it now belongs."""
    most = config.settings.max_depth
    if row.kind != "image" and not row.fetched:
        if not inside:
            return replace(row, state="skipped", reason="outside_scope", queue="outside")
        if most is not None and row.depth > most:
            return replace(row, state="skipped", reason="too_deep", queue="too_deep")
    if row.state == "skipped":
        return replace(row, state="queued", reason="", queue=waiting_queue(row))
    return replace(row, queue=waiting_queue(row))


def _asks_again(row: UrlRow, candidate: Candidate) -> bool:
    """Whether this is a seed given anew, as opposed to replayed, that has not yet been had."""
    if not candidate.seed or candidate.at <= (row.visited_at or 0):
        return False
    return candidate.hops == 0 if row.state == "redirected" else row.state != "fetched"
