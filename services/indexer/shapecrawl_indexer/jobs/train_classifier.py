"""Fetching a crawl's examples and a sample of its other pages, and publishing what sets them apart.

The crawl's other pages wait meanwhile. Every indexer works out the same list of pages from the store and
sends its own ahead, so nothing is lost with a process. The owner of the first example trains.
"""

import asyncio
import time
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from shapecrawl_control.progress import held_hosts
from shapecrawl_indexer.focused.classifier import train
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.candidates import Candidate, new_row
from shapecrawl_indexer.urls.outlinks import target_of
from shapecrawl_indexer.urls.transitions import MOST_HOPS
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs, publish_revision
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.crawls import Classifier, CrawlConfig
from shapecrawl_store.interface import AtMost, In, Store
from shapecrawl_store.tables import PAGES, STATES, URLS, UrlRow, url_id
from shapecrawl_web.urls import canonical_link, host_of

SAMPLE_SIZE = 20
_SEEDS_IN_SAMPLE = 4
_PAGES_PER_SAMPLED = 5
_POLL_SECONDS = 0.1
# Long enough for the seeds, and for links passed between indexers, to have arrived.
_QUIET_SECONDS, _CLUSTER_QUIET_SECONDS = 0.2, 1.5


class Examples:
    def __init__(
        self, state: PartitionState, bus: Bus, store: Store, crawls: CrawlConfigs, settings: Settings
    ) -> None:
        self._state = state
        self._bus = bus
        self._store = store
        self._crawls = crawls
        self._settings = settings
        self._tried: dict[str, tuple[int, set[str]]] = {}
        self._busy_at: dict[str, float] = {}

    async def run(self, only: Collection[str] | None) -> None:
        while True:
            for name, config in self._crawls.known.items():
                if config.is_learning and self._crawls.runs(name) and (only is None or name in only):
                    await self._advance(config)
            await asyncio.sleep(_POLL_SECONDS)

    async def _advance(self, config: CrawlConfig) -> None:
        name, now = config.name, time.time()
        if self._tried.get(name, (None,))[0] != config.revision:
            self._tried[name], self._busy_at[name] = (config.revision, set()), now
        async with self._state.locked() as parts:
            examples = await self._examples(config, parts.crawl_db)
            sample = await self._sample(config, examples, {"seed": True}, _SEEDS_IN_SAMPLE)
            if await self._are_in([*examples, *sample], now) and await self._texts(examples):
                # Only now are all the links known that the rest is drawn from.
                near = {"depth": AtMost(1), "kind": "page"}
                sample += await self._sample(config, [*examples, *sample], near, _size(config) - len(sample))
            waiting = [row for row in sample if row.state == "queued" and parts.crawl_db.shard.owns(row.host)]
            await parts.crawl_db.change([(row, _sent_ahead(row)) for row in waiting if not row.ahead])
        quiet = _CLUSTER_QUIET_SECONDS if self._settings.clustered else _QUIET_SECONDS
        if not await self._are_in([*examples, *sample], now):
            self._busy_at[name] = now
        elif now - self._busy_at[name] >= quiet and self._state.shard.owns(_trainer_key(config)):
            await self._publish(config, await self._texts(examples), await self._texts(sample))

    async def _examples(self, config: CrawlConfig, crawl_db: CrawlDb) -> list[UrlRow]:
        """Each example's row, or that where its redirects end. Ours are asked for once in each revision."""
        urls, ends = set(filter(None, map(canonical_link, config.settings.like))), []
        tried = self._tried[config.name][1]
        for _ in range(MOST_HOPS + 1):
            ids = {url_id(config.name, url): url for url in sorted(urls)}
            stored, urls = await self._store.get(URLS, ids.keys()), set()
            for row_id, url in ids.items():
                host, old = host_of(url), stored.get(row_id)
                row = old or new_row(row_id, config.name, host, Candidate(url, page=url), time.time())
                if row.state == "redirected":
                    urls.update(filter(None, [target_of(url, row.location)]))
                    continue
                if row.state != "fetched" and row_id not in tried and crawl_db.shard.owns(host):
                    row = _sent_ahead(row)
                    await (crawl_db.change([(old, row)]) if old else crawl_db.add([row]))
                    tried.add(row_id)
                ends.append(row)
        return ends

    async def _sample(
        self, config: CrawlConfig, known: Sequence[UrlRow], where: dict[str, object], size: int
    ) -> list[UrlRow]:
        """Ids are hashes, so the lowest are a fair draw, and the same one for every indexer."""
        if size <= 0:
            return []
        ids = {row.id for row in known}
        where = {"crawl": config.name, "state": In([one for one in STATES if one != "skipped"]), **where}
        rows = await self._store.find(URLS, where, order=["id"], limit=size + len(ids))
        return [row for row in rows if row.id not in ids][:size]

    async def _are_in(self, rows: Iterable[UrlRow], now: float) -> bool:
        """As for a pass, what cannot be asked for within the horizon is not waited for."""
        horizon = now + self._settings.horizon
        held = {host.id for host in await held_hosts(self._store, horizon)}
        return all(
            row.state not in ("queued", "skipped")
            or row.host in held
            or (row.queue == "retry" and row.due > horizon)
            for row in rows
        )

    async def _texts(self, rows: Sequence[UrlRow]) -> list[str]:
        pages = await self._store.get(PAGES, {row.id for row in rows})
        return [f"{page.title} {page.text}" for _, page in sorted(pages.items()) if page.title or page.text]

    async def _publish(self, config: CrawlConfig, examples: list[str], sample: list[str]) -> None:
        classifier = await asyncio.to_thread(train, examples, sample)
        if classifier.weights:
            log.info("learned from examples", crawl=config.name, examples=len(examples), sample=len(sample))
        else:
            log.warning("no example could be read", crawl=config.name)
        sent = await publish_revision(self._bus, config.name, partial(_taught, config, classifier))
        await self._crawls.at_revision(sent.name, sent.revision)


def _size(config: CrawlConfig) -> int:
    most = config.settings.max_pages
    return SAMPLE_SIZE if most is None else min(SAMPLE_SIZE, most // _PAGES_PER_SAMPLED)


def _trainer_key(config: CrawlConfig) -> str:
    return host_of(canonical_link(config.settings.like[0]) or "")


def _sent_ahead(row: UrlRow) -> UrlRow:
    if row.state != "queued" and row.queue != "leased":
        row = transitions.queued_again(row)
    return transitions.sent_ahead(row)


def _taught(trained_for: CrawlConfig, classifier: Classifier, standing: CrawlConfig) -> CrawlConfig:
    """The examples may have been changed during the training."""
    wanted = standing.is_learning and standing.settings.like == trained_for.settings.like
    learned = {"classifier": classifier} if wanted else {}
    return standing.model_copy(update={"revision": standing.revision + 1, **learned})
