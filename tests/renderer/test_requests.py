"""A page's requests, through the real indexer's check and the real fetcher, without a browser."""

import asyncio
import contextlib
import time

import pytest

from shapecrawl_fetcher.service import FetcherStage
from shapecrawl_indexer.service import IndexerStage
from shapecrawl_renderer.service import RendererStage
from shapecrawl_renderer.traffic import MOST_FOR_ONE_PATH, Request, Traffic
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.rendering import UnrenderedPage
from shapecrawl_schemas.topics import CRAWLS_CONFIG
from shapecrawl_schemas.urls import Fetch
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import HOSTS, HostRow
from shapecrawl_web.scripted import looks_scripted
from tests.support.web import Reply, Web

PROSE = "<p>" + "Words that were served. " * 20


@pytest.fixture
def web():
    with Web() as web:
        yield web


@contextlib.asynccontextmanager
async def pages(folder, hosts=(), **variables):
    """Gives a function that opens a page's traffic."""
    settings = Settings(data=folder / "data", allow_nets="127.0.0.0/8", **variables)
    store, bus = await open_store(settings, write=True), MemoryBus(settings)
    await store.put(HOSTS, hosts)
    config = CrawlConfig(name="default", revision=1, settings=CrawlSettings(delay=0, exclude=["/advert"]))
    await bus.publish([encode(CRAWLS_CONFIG, config.name, config)])
    crawls = CrawlConfigs(bus)
    renderer = RendererStage(bus, crawls, settings)
    stages = renderer, FetcherStage(bus, crawls, settings), IndexerStage(bus, store, crawls, settings)
    loops = [ServiceLoop(stage, bus, settings) for stage in stages]

    def traffic(url):
        page = UnrenderedPage(url=url, visit=0, revision=1, fetch=Fetch(at=time.time()))
        return Traffic(page, "", renderer._resources, time.time() + 60)

    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(crawls.run())
        for loop in loops:
            tasks.create_task(loop.run())
        while not all(loop.ready for loop in loops):
            await asyncio.sleep(0.01)
        yield traffic
        following.cancel()
        for loop in loops:
            loop.stop()
    await store.close()


async def get(traffic, url, kind="XHR", **headers):
    return await traffic.answer(Request(url, "GET", kind, headers, top=False))


async def test_what_the_indexer_knows_of_a_host_holds_for_a_browser(web, tmp_path):
    home, blocked, held, slowed = (web.site({"/*": "x"}) for _ in range(4))
    hosts = [
        HostRow(blocked.host, slot_of(blocked.host), blocked=True),
        HostRow(held.host, slot_of(held.host), held_until=time.time() + 3600),
        HostRow(slowed.host, slot_of(slowed.host), least_delay=0.2),
    ]
    async with pages(tmp_path, hosts) as open_page:
        traffic = open_page(home.url())
        assert await get(traffic, blocked.url()) is None
        assert await get(traffic, home.url("/advert.js"), "Stylesheet") is None
        assert not traffic.gap
        assert await get(traffic, held.url()) is None
        assert "may not be asked in time" in traffic.gap
        assert (await get(traffic, slowed.url())).body == b"x"
    assert not home.log + blocked.log + held.log
    assert min(slowed.gaps()) >= 0.2


async def test_a_login_is_closed_to_other_sites_scripts(web, tmp_path):
    stranger, private = web.site(), web.site({"/data": Reply("x", headers={"Set-Cookie": "session=1"})})
    (file := tmp_path / "logins.txt").write_text(f"{private.origin}\nX-Key: k")
    file.chmod(0o600)
    async with pages(tmp_path, credentials=file) as open_page:
        assert await get(open_page(stranger.url()), private.url("/data")) is None
        assert await get(open_page(private.url()), private.url("/data"), origin=stranger.origin) is None
        assert "/data" not in private.paths()
        answer = await get(open_page(private.url()), private.url("/data"))
    assert private.log[-1].headers["x-key"] == "k"
    assert answer.body == b"x" and "set-cookie" not in answer.headers


async def test_polling_ends_and_a_dead_third_party_is_waited_for_once(web, tmp_path):
    home, dead = web.site({"/poll": "x"}), web.site({"/*": lambda asked: asked.hang()})
    async with pages(tmp_path, fetch_timeout=2) as open_page:
        traffic = open_page(home.url())
        for number in range(MOST_FOR_ONE_PATH + 5):
            await get(traffic, home.url(f"/poll?at={number}"))
        for number in range(3):
            assert await get(open_page(home.url()), dead.url(f"/{number}.js"), "Script") is None
    assert len(home.log) == MOST_FOR_ONE_PATH + 1
    assert dead.paths() == ["/robots.txt"]


@pytest.mark.parametrize(
    ("html", "scripted"),
    [
        ("<title>Shop</title><main></main><SCRIPT src=a.js></SCRIPT>", True),
        (f'{PROSE}<img><img><img><div id="__next"></div><script src=a.js></script>', True),
        (f"{PROSE}<div id=photos></div><script src=a.js></script>", True),
        (f"{PROSE}<app-root></app-root><script src=a.js></script>", True),
        (f'{PROSE}<img v-for="one in all" :src=one><script src=a.js></script>', True),
        (f"<script>{'let a = 1 < 2;' * 100}</script>", True),
        (f"<div id=root>{PROSE}<img src=a.png></div><script src=a.js></script>", False),
        (f"{PROSE}<script src=counter.js></script>", False),
        ("<img><img><img><script src=counter.js></script>", False),
        ("<div id=root></div>", False),
        ("<script type=application/ld+json>{}</script>", False),
    ],
)
def test_which_pages_look_built_by_script(html, scripted):
    assert looks_scripted(html.encode()) == scripted


@pytest.mark.parametrize("unseen", ["script", "style", "noscript"])
def test_what_is_unseen_after_other_tags_is_no_text(unseen):
    page = f"<html><body> <script src=a></script><p><{unseen}>{'words ' * 100}</{unseen}>"
    assert looks_scripted(page.encode())
    assert not looks_scripted(f"{page}{PROSE}".encode())
