"""The indexer and the watcher on each store. The test plays the other services."""

import asyncio
import functools
import hashlib
import time
from ipaddress import ip_network

import numpy as np
import pytest

from shapecrawl_control.client import ControlClient
from shapecrawl_control.completion import wait_until_listed
from shapecrawl_control.requests import Replay
from shapecrawl_control.watches import wait_for_matches, watch_command
from shapecrawl_indexer.watches import news, reports
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.jobs import Embedding, Enrichment
from shapecrawl_schemas.pages import PageImage
from shapecrawl_schemas.records import decode, encode
from shapecrawl_search.model.query import Filters, Meaning, Query
from shapecrawl_search.retrieval.example import example_in
from shapecrawl_search.watches import service
from shapecrawl_search.watches.making import make_watch
from shapecrawl_search.watches.reading import summaries
from shapecrawl_store.tables import JOBS
from shapecrawl_store.tables.watches import MATCHES, NEWS
from tests.indexer.conftest import indexer  # noqa: F401
from tests.indexer.workbench import Quiet, fetch, page, status, until
from tests.support.pictures import blob_png, recoloured
from tests.support.webhooks import Receiver

LOGO, OTHER = blob_png(1), blob_png(2)
ORANGE = recoloured(LOGO)
traced = functools.cache(example_in)


def sha(file):
    return hashlib.sha256(file).hexdigest()


def shapes(file, **reference):
    example = traced(file)
    made = {"shapes": example.shapes, "descriptors": example.descriptors, "fetch": fetch(body_hash=sha(file))}
    return ExtractedShapes(**reference, sha256=sha(file), format="png", width=64, height=64, **made)


class World:
    def __init__(self, bench):
        self.bench, self.store = bench, bench.store
        self.settings = bench.settings.model_copy(update={"allow_nets": [ip_network("127.0.0.0/8")]})
        self.client = ControlClient(bench.bus, bench.store)

    async def start(self):
        stage = service.WatcherStage(self.bench.bus, self.store, self.settings)
        self.loop = ServiceLoop(stage, self.bench.bus, self.settings)
        self.running = asyncio.create_task(self.loop.run())
        await until(lambda: self.loop.ready)

    async def stop(self):
        self.loop.stop()
        await self.running

    async def watch(self, name, webhook="", **query):
        watch = make_watch(Query(**(query or {"example": traced(LOGO)})), self.settings, webhook)
        await self.client.apply(watch_command(name, watch))
        return watch

    async def crawl(self, pages, files=(), crawl="default"):
        """Pages with their images' URLs and words, and what the URLs that are new to the crawl give."""
        await self.bench.seed(*pages, crawl=crawl)
        results, tasks = [], {}
        deadline = time.monotonic() + 20
        while len(tasks) < len(pages) + len(files):
            assert time.monotonic() < deadline, {*pages, *files} - tasks.keys()
            for record in await self.bench.readers[topics.URLS_TODO].poll(1000, 0.05):
                task = decode(topics.URLS_TODO, record)
                tasks[task.url] = task
                if task.url in pages:
                    shown = [PageImage(url=url, alt=alt) for url, alt in pages[task.url].items()]
                    results.append(page(task).model_copy(update={"images": shown}))
                elif isinstance(files[task.url], str):
                    results.append(status(task, "redirected", location=files[task.url], fetch=fetch(302)))
                else:
                    results.append(shapes(files[task.url], **task.reference()))
            await self.bench.send(*results)
            results.clear()

    async def add(self, name, file):
        event = shapes(file, url=f"file:///home/ann/{name}", crawl="default", path=name)
        await self.bench.publish(encode(topics.SHAPES_EXTRACTED, "", event))

    async def matches(self, name):
        async with asyncio.timeout(30):
            await wait_until_listed(self.store)
            await wait_for_matches(self.store)
        rows = await self.store.find(MATCHES, {"watch": name}, limit=1000)
        return sorted((row.match.page or "", row.match.url) for row in rows)


@pytest.fixture
async def world(indexer, monkeypatch):  # noqa: F811
    for timer in ("_POLL_SECONDS", "_RETRY_POLL_SECONDS"):
        monkeypatch.setattr(service, timer, 0.03)
    await indexer.configure()
    world = World(indexer)
    await world.start()
    yield world
    await world.stop()
    assert await indexer.published(topics.DEAD_LETTERS) == []


A, B = "http://a.test", "http://b.test"


async def test_each_new_pair_of_an_image_and_a_page_makes_one_match_and_nothing_else_does(world):
    crowd = {f"{A}/{n:02}": {f"{A}/logo.png": f"word{n}"} for n in range(60)}
    await world.crawl(crowd, {f"{A}/logo.png": LOGO})
    assert await world.store.count(NEWS, {}) == {}
    await world.watch("logo")
    await world.watch("words", text="zebra")
    await world.watch("on-b", example=traced(LOGO), filters=Filters(host="b.test"))

    # Neither another crawl of an old page nor a file of an old image is news.
    await world.bench.configure("again")
    await world.crawl({f"{A}/59": crowd[f"{A}/59"]}, {f"{A}/logo.png": LOGO}, crawl="again")
    await world.add("logo.png", LOGO)
    assert await world.matches("logo") == []

    # The listing's 50 pages and its words hold nothing of this one.
    await world.crawl({f"{A}/zz": {f"{A}/logo.png": "zebra"}})
    last = (f"{A}/zz", f"{A}/logo.png")
    assert await world.matches("logo") == await world.matches("words") == [last]

    shown = dict.fromkeys([f"{B}/moved.png", f"{B}/other.png"], "")
    files = {f"{B}/moved.png": f"{B}/orange.png", f"{B}/orange.png": ORANGE, f"{B}/other.png": OTHER}
    await world.crawl({f"{B}/shop": shown}, files)
    blue = recoloured(LOGO, (0, 0, 250))
    for name in ("blue.png", "blue again.png"):
        await world.add(name, blue)
    shop = (f"{B}/shop", f"{B}/moved.png")
    assert await world.matches("logo") == [("", "blue.png"), last, shop]
    assert await world.matches("on-b") == [shop]

    await world.client.apply(Command(action="purge", subject="b.test", at=0))
    removal = Command(action="purge", subject=sha(blue), at=time.time(), image=True)
    await world.client.apply(Replay(events=[removal]))
    await world.bench.publish()
    assert await world.matches("logo") == [last]
    assert await world.matches("on-b") == []


async def test_replays_repeat_no_match_and_bring_back_no_watch(world):
    bus = world.bench.bus
    copies = await bus.subscribe("copies", ["index.commands", "watches.reports", "shapes.extracted"], Quiet())
    announced = await bus.subscribe("announced", ["watches.matched"], Quiet())
    await world.watch("logo")
    await world.watch("gone")
    await world.stop()
    await world.crawl({f"{A}/": {f"{A}/1.png": ""}}, {f"{A}/1.png": ORANGE})
    await world.start()
    assert len(await world.matches("logo")) == len(await world.matches("gone")) == 1
    await world.client.apply(watch_command("gone", None))
    await world.bench.publish(*await copies.poll(1000, 0))
    assert (len(await world.matches("logo")), await world.matches("gone")) == (1, [])
    assert [one.name for one in await summaries(world.store, owner=True)] == ["logo"]
    events = [decode(topics.WATCHES_MATCHED, record) for record in await announced.poll(100, 0)]
    assert sorted(event.watch for event in events) == ["gone", "logo"]


async def test_news_outlives_a_crash_between_its_two_writes(world, monkeypatch):
    await world.watch("logo")
    monkeypatch.setattr(news, "_AFTER_A_CRASH_SECONDS", 1)
    insert, crashes = world.store.insert, []

    async def crashing(table, rows):
        if table is NEWS and rows[0].due == rows[0].at and not crashes:
            crashes.append(rows)
            raise Unavailable("the store is away")
        await insert(table, rows)

    monkeypatch.setattr(world.store, "insert", crashing)
    await world.add("orange.png", ORANGE)
    assert crashes and await world.matches("logo") == [("", "orange.png")]


async def test_a_match_by_meaning_comes_once_the_image_has_its_embedding(world):
    await world.watch("meant", text="owl", meaning=Meaning("model", (1.0, 0.0), 0.5, 10))
    await world.add("1.png", LOGO)
    await world.add("2.png", OTHER)
    assert await world.matches("meant") == []
    for job in await world.store.find(JOBS, {"job": "embedding"}, limit=9):
        vector = np.array([1, 0] if job.sha256 == sha(LOGO) else [0, 1], "<f2").tobytes()
        done = {"sha256": job.sha256, "job": "embedding", "version": "model", "asked_at": job.asked_at}
        result = Enrichment(**done, embedding=Embedding(model="model", vector=vector))
        await world.bench.publish(encode(topics.IMAGES_ENRICHED, job.sha256, result))
    assert await world.matches("meant") == [("", "1.png")]
    assert await world.store.count(NEWS, {}) == {}


async def test_webhooks_are_signed_and_retried_and_a_silent_one_holds_up_no_other(world, monkeypatch):
    monkeypatch.setattr(reports, "_LONGEST_HOLD", 0.05)
    monkeypatch.setattr(reports, "_LONGEST_RETRY", 0.05)
    with Receiver(None) as silent, Receiver(500, 307) as flaky:
        await world.watch("a-silent", silent.url)
        watch = await world.watch("flaky", flaky.url)
        await world.add("orange.png", ORANGE)
        await until(lambda: silent.calls and len(flaky.calls) == 3)
        assert len(silent.calls) == 1
        [match] = flaky.accepted(watch.secret)
        assert (match["watch"], match["sha256"], match["url"]) == ("flaky", sha(ORANGE), "orange.png")
        assert len({(path, body) for _, path, _, body in flaky.calls}) == 1
        shown = "".join(one.model_dump_json() for one in await summaries(world.store, owner=False))
        assert watch.secret not in shown and "in-the-url" not in shown


async def test_a_webhook_s_name_passes_the_address_guard_and_old_calls_are_given_up(world, monkeypatch):
    monkeypatch.setattr(reports, "GIVE_UP_SECONDS", 0)
    await world.stop()
    world.settings = world.bench.settings.model_copy(update={"allow_nets": []})
    await world.start()
    with Receiver() as receiver:
        await world.watch("logo", receiver.url.replace("127.0.0.1", "localhost"))
        await world.add("orange.png", ORANGE)
        await world.matches("logo")
        await world.bench.publish()
    [summary] = await summaries(world.store, owner=True)
    assert "not a public address" in summary.webhook.problem
    assert (receiver.calls, summary.webhook.waiting, summary.webhook.failed) == ([], 0, 1)
