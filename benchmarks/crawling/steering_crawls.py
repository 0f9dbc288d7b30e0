"""One crawl of a known web, and what it gathered: simulated, or live on Kafka and MongoDB."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest import mock

from benchmarks.support.servers import own_servers, scratch
from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_indexer.urls.transitions import Result
from shapecrawl_parser.job import parse
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import OPT_OUTS, Settings
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.pages import ParsedPage, RawPage
from shapecrawl_schemas.records import decode, encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG, PAGES_PARSED
from shapecrawl_schemas.urls import Discovery, Fetch, UrlStatus
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import UrlRow
from shapecrawl_web.steps import finish
from tests.support.deployment import Deployment

_RESPONSE_SECONDS = 0.02
_IDLE_ROUNDS = 10


@dataclass
class Hunt:
    """A topic on a web, and the truth about it."""

    topic: str
    body_of: Callable[[str], bytes | None]
    wanted: Mapping[str, Sequence[str]]
    """The target pages, with their wanted images."""
    budget: int
    """Pages."""
    scope: str = "web"
    location_of: Callable[[str], str | None] = lambda _: None
    """Where a URL redirects to."""
    _parsed: dict[str, list[ParsedPage]] = field(default_factory=dict)

    def answers(self, row: UrlRow, now: float) -> Sequence[Result]:
        """What the fetcher and the product's parser say. A page is parsed once for all crawls."""
        task = {"url": row.url, "crawl": row.crawl, "visit": row.visit}
        fetch = Fetch(at=now, seconds=_RESPONSE_SECONDS, http_status=200, content_type="text/html")
        if row.kind == "image":  # It takes its host's time, and is not traced.
            return [UrlStatus(**task, outcome="filtered", reason="too_small", at=now, fetch=fetch)]
        if location := self.location_of(row.url):
            return [UrlStatus(**task, outcome="redirected", location=location, at=now, fetch=fetch)]
        if row.url not in self._parsed:
            if (body := self.body_of(row.url)) is None:
                return [UrlStatus(**task, outcome="gone", reason="not_found", at=now, fetch=fetch)]
            parsed = finish(
                parse(RawPage(**task, fetch=fetch), body, CrawlSettings(topic=self.topic), OPT_OUTS)
            )
            self._parsed[row.url] = [decode(PAGES_PARSED, record) for record in parsed.records]
        return [part.model_copy(update={**task, "fetch": fetch}) for part in self._parsed[row.url]]


@dataclass
class Haul:
    pages: list[str] = field(default_factory=list)
    """In the order of their requests."""
    images: set[str] = field(default_factory=set)
    seconds: float = 0
    requests: list[str] = field(default_factory=list)
    """All of them, in order."""


async def simulate(hunt: Hunt, seeds: Sequence[str], **options: object) -> Haul:
    """The indexer on SQLite with a fake clock. In each round every host that has a task answers one."""
    wishes = CrawlSettings.model_validate(
        {"topic": hunt.topic, "scope": hunt.scope, "max_pages": hunt.budget, **options}
    )
    config, haul, start = CrawlConfig(name="default", revision=1, settings=wishes), Haul(), 1e9
    with scratch() as folder:
        settings = Settings(data=folder, kafka=None, mongo=None, models="off")
        store, bus = await open_store(settings, write=True), MemoryBus(settings)
        await bus.publish([encode(CRAWLS_CONFIG, config.name, config)])
        crawls = CrawlConfigs(bus)
        following = asyncio.create_task(crawls.run())
        await crawls.loaded.wait()
        owner = PartitionState(Shard(1, frozenset([0])), bus, store, crawls, settings)
        seed = {"outcome": "discovered", "at": start, "discovery": Discovery(seed=True)}
        results: list[Result] = [UrlStatus(url=url, **seed) for url in seeds]
        tasks, idle = defaultdict[str, deque[UrlRow]](deque), 0
        with mock.patch("time.time", lambda: start + haul.seconds):
            while idle < _IDLE_ROUNDS:
                now = start + haul.seconds
                async with owner.locked() as parts:
                    await parts.results.apply(results)
                    await parts.admission.review(config)
                    while rows := await parts.dispatcher.choose([config.name], now):
                        await parts.dispatcher.mark_leased(rows, now)
                        for row in rows:
                            tasks[row.host].append(row)
                results = []
                for row in [waiting.popleft() for waiting in tasks.values() if waiting]:
                    results += hunt.answers(row, now)
                    haul.requests.append(row.url)
                    if row.kind == "image":
                        haul.images.add(row.url)
                    elif isinstance(results[-1], ParsedPage):
                        haul.pages.append(row.url)
                idle = 0 if results else idle + 1
                haul.seconds += wishes.delay + _RESPONSE_SECONDS
        following.cancel()
        await store.close()
    return haul


@contextmanager
def cluster(indexers: int) -> Iterator[Deployment]:
    with scratch() as folder, own_servers() as servers, servers.cluster(folder, partitions=4) as deployment:
        yield deployment.start(names=["fetcher", "parser", "shaper", *["indexer"] * indexers])
