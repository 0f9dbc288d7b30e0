"""An indexer on the in-memory bus, with the means to answer its tasks by hand."""

import asyncio
import dataclasses
import hashlib
import time

from shapecrawl_control.completion import wait_until_listed
from shapecrawl_control.progress import read_progress
from shapecrawl_indexer.service import IndexerStage
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.pages import Link, PageImage, ParsedPage
from shapecrawl_schemas.records import decode, encode
from shapecrawl_schemas.urls import Discovery, Fetch, UrlStatus
from shapecrawl_store.tables import LISTINGS, URLS, url_id
from shapecrawl_web.urls import host_of

TOPIC_OF = {
    ParsedPage: topics.PAGES_PARSED,
    ExtractedShapes: topics.SHAPES_EXTRACTED,
    UrlStatus: topics.URLS_STATUS,
}


def sha(content):
    return hashlib.sha256(content.encode()).hexdigest()


def fetch(http_status=200, **fields):
    return Fetch(at=time.time(), seconds=0.001, http_status=http_status, **fields)


def page(task, links=(), images=(), **fields):
    return ParsedPage(
        **task.reference(),
        fetch=fields.pop("fetch", fetch()),
        links=[Link(url) for url in links],
        images=[PageImage(url=url, alt=f"alt of {url}") for url in images],
        **fields,
    )


def image(task, content):
    hashed = sha(content)
    return ExtractedShapes(
        **task.reference(), sha256=hashed, format="png", width=40, height=40, fetch=fetch(body_hash=hashed)
    )


def status(task, outcome, **fields):
    return UrlStatus(**task.reference(), outcome=outcome, at=time.time(), **fields)


class Quiet:
    async def assigned(self, partitions): ...

    async def revoked(self): ...


class CountingStage(IndexerStage):
    """Counts the rounds in which it looks for tasks to issue."""

    rounds = 0
    vouched_for = True

    async def assigned(self, assignment):
        def confirmed():  # Asked at the start of each round.
            self.rounds += 1
            return self.vouched_for and assignment.confirmed()

        await super().assigned(dataclasses.replace(assignment, confirmed=confirmed))


class Workbench:
    def __init__(self, store, settings):
        self.store = store
        self.settings = settings
        self.configs = {}

    async def start(self):
        self.bus = MemoryBus(self.settings)
        self.crawls = CrawlConfigs(self.bus)
        self.stage = CountingStage(self.bus, self.store, self.crawls, self.settings)
        self.loop = ServiceLoop(self.stage, self.bus, self.settings)
        self.readers = {
            topic: await self.bus.subscribe(topic.name, [topic.name], Quiet())
            for topic in (topics.URLS_TODO, topics.IMAGES_INDEXED, topics.IMAGES_TODO, topics.DEAD_LETTERS)
        }
        await self.bus.publish([encode(topics.CRAWLS_CONFIG, one.name, one) for one in self.configs.values()])
        self._following = asyncio.create_task(self.crawls.run())
        self._running = asyncio.create_task(self.loop.run())
        await until(lambda: self.loop.ready)

    async def stop(self):
        self.loop.stop()
        await self._running
        self._following.cancel()

    async def restart(self, **settings):
        await self.stop()
        self.settings = self.settings.model_copy(update=settings)
        await self.start()

    async def configure(self, name="default", state="running", started_at=0, **settings):
        revision = self.crawls.current(name).revision + 1
        settings = CrawlSettings(**{"delay": 0, "sitemaps": False, **settings})
        self.configs[name] = CrawlConfig(
            name=name, revision=revision, state=state, started_at=started_at, settings=settings
        )
        await self.publish(encode(topics.CRAWLS_CONFIG, name, self.configs[name]))

    async def seed(self, *urls, crawl="default"):
        found = {"outcome": "discovered", "at": time.time(), "discovery": Discovery(seed=True)}
        await self.send(*(UrlStatus(url=url, crawl=crawl, **found) for url in urls))

    async def send(self, *events):
        await self.publish(*(encode(TOPIC_OF[type(event)], host_of(event.url), event) for event in events))

    async def publish(self, *records):
        """Returns once the indexer has applied them."""
        await self.bus.publish(records)
        names = [topic.name for topic in IndexerStage.topics]
        ends = await self.bus.end_offsets(names)
        async with asyncio.timeout(20):
            while any(at < ends[one] for one, at in (await self.bus.committed("indexer", names)).items()):
                await asyncio.sleep(0.01)

    async def tasks(self, number):
        """Exactly so many tasks, by URL."""
        records, reader = [], self.readers[topics.URLS_TODO]
        async with asyncio.timeout(20):
            while len(records) < number:
                records += await reader.poll(1000, 0.1)
        # Once a second round has begun, a whole one has run and has published what it found.
        rounds = self.stage.rounds
        await until(lambda: self.stage.rounds >= rounds + 2)
        records += await reader.poll(1000, 0)
        tasks = [decode(topics.URLS_TODO, record) for record in records]
        assert len(tasks) == number, [task.url for task in tasks]
        return {task.url: task for task in tasks}

    async def task(self):
        return next(iter((await self.tasks(1)).values()))

    async def row(self, url, crawl="default"):
        return (await self.store.get(URLS, [url_id(crawl, url)])).get(url_id(crawl, url))

    async def progress(self, crawl="default"):
        return await read_progress(self.store, crawl)

    async def listed(self):
        """The live images' appearances, by hash."""
        async with asyncio.timeout(20):
            await wait_until_listed(self.store)
        return {row.id: row.appearances for row in await self.store.find(LISTINGS, {"live": True}, limit=999)}

    async def published(self, topic):
        return await self.readers[topic].poll(10_000, 0)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)
