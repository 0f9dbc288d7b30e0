import asyncio
from collections.abc import AsyncIterator

import pytest

from shapecrawl_parser.service import ParserStage
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerPool
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.pages import ParsedPage, RawPage
from shapecrawl_schemas.records import Record, decode, encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG, PAGES_PARSED, PAGES_RAW
from shapecrawl_schemas.urls import Fetch

FETCH = Fetch(at=5, http_status=200, content_type="text/html; charset=koi8-r")


@pytest.fixture
async def bus() -> AsyncIterator[MemoryBus]:
    """A bus with a parser running on it."""
    settings = Settings(queue_size=1)
    bus, pool = MemoryBus(settings), WorkerPool(1, timeout=60)
    crawls = CrawlConfigs(bus)
    loop = ServiceLoop(ParserStage(bus, crawls, settings, pool), bus, settings)
    following, running = asyncio.create_task(crawls.run()), asyncio.create_task(loop.run())
    async with asyncio.timeout(10):
        while not loop.ready:
            await asyncio.sleep(0.01)
    yield bus
    loop.stop()
    await running
    following.cancel()
    await pool.close()


def raw(body: bytes, revision: int = 0) -> Record:
    page = RawPage(url="http://site.test:81/a", crawl="birds", visit=7, revision=revision, fetch=FETCH)
    return encode(PAGES_RAW, page.url, page, body)


async def result_of(bus: MemoryBus, *records: Record) -> list[ParsedPage]:
    results = bus.follow(PAGES_PARSED.name)
    await anext(results)
    parts: list[ParsedPage] = []
    async with asyncio.timeout(60):
        for record in records:
            await bus.publish([record])
            await asyncio.sleep(0.02)
        while not (parts and parts[-1].last):
            for record in await anext(results):
                assert record.key == b"site.test"
                parts.append(decode(PAGES_PARSED, record))
    await results.aclose()
    return parts


async def test_a_page_waits_for_its_crawls_settings_and_answers_its_task(bus):
    config = CrawlConfig(name="birds", revision=2, settings=CrawlSettings(topic="совы", images=False))
    body = "<h1><a href=b>Сова</a></h1><img src=c.png>".encode("koi8-r")
    (page,) = await result_of(bus, raw(body, revision=2), encode(CRAWLS_CONFIG, "birds", config))
    assert page.reference() == {"url": "http://site.test:81/a", "crawl": "birds", "visit": 7, "revision": 2}
    assert (page.fetch, page.text, page.relevance, page.images) == (FETCH, "Сова", 1, [])
    assert [(link.url, link.score) for link in page.links] == [("http://site.test:81/b", 1)]


async def test_a_large_result_arrives_in_order_through_a_queue_of_one(bus):
    names = [f"{number:0200}" for number in range(14_000)]
    parts = await result_of(bus, raw("".join(f"<a href={name}>x</a>" for name in names).encode()))
    assert [part.part for part in parts] == [0, 1, 2, 3]
    assert [link.url[-200:] for part in parts for link in part.links] == names


async def test_an_unreadable_record_does_not_stop_the_next_page(bus):
    (page,) = await result_of(bus, Record(PAGES_RAW.name, b"key", b"no event header"), raw(b""))
    assert (page.visit, page.text, page.links) == (7, "", [])
