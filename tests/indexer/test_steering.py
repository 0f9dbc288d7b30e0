"""Strategies at work in the indexer."""

import asyncio
import time

import pytest

from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_indexer.strategies import Lead, Strategy
from shapecrawl_indexer.strategies.registry import BUILT_IN
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.pages import Link, PageImage, ParsedPage
from shapecrawl_schemas.records import decode, encode
from shapecrawl_schemas.urls import Discovery, UrlEvent, UrlStatus
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import URLS, url_id
from tests.indexer.workbench import Quiet, fetch

A, B = "http://a.example/", "http://d.example/"
WHOLE = Shard(1, frozenset([0]))


class Rig:
    """Indexers on one store, moved a step at a time."""

    def __init__(self, store, settings):
        self.store, self.settings, self.bus = store, settings, MemoryBus(settings)
        self.crawls = CrawlConfigs(self.bus)
        self.owner = self.new_owner()

    def new_owner(self, shard=WHOLE):
        return PartitionState(shard, self.bus, self.store, self.crawls, self.settings)

    async def configure(self, **settings):
        settings = CrawlSettings(
            **{"topic": "owl", "focus": 1, "sitemaps": False, "scope": "web", **settings}
        )
        revision = self.crawls.current("default").revision + 1
        self.config = CrawlConfig(name="default", revision=revision, settings=settings)
        await self.bus.publish([encode(topics.CRAWLS_CONFIG, "default", self.config)])
        await self.crawls.at_revision("default", revision)

    async def apply(self, *events):
        async with self.owner.locked() as parts:
            await parts.results.apply(events)
            await parts.admission.review(self.config)

    async def seed(self, url):
        await self.apply(UrlStatus(url=url, outcome="discovered", at=1, discovery=Discovery(seed=True)))

    async def answer(self, url, *links, images=0, **fields):
        task = UrlEvent(url=url, visit=(await self.row(url)).visit).reference()
        links = [link if isinstance(link, Link) else Link(link) for link in links]
        shown = [PageImage(url=f"{url}/{n}.png", relevance=1) for n in range(images)]
        await self.apply(ParsedPage(**task, fetch=fetch(), links=links, images=shown, **fields))

    async def issue(self):
        await self.apply()
        async with self.owner.locked() as parts:
            rows = await parts.dispatcher.choose(["default"], time.time())
            await parts.dispatcher.mark_leased(rows, time.time())
        return [row.url for row in rows]

    async def order(self):
        """The waiting pages as they go out, when none of them leads anywhere."""
        urls = []
        while issued := await self.issue():
            urls += [url.removeprefix(A) for url in issued]
            for url in issued:
                await self.answer(url)
        return " ".join(urls)

    async def row(self, url):
        return (await self.store.get(URLS, [key := url_id("default", url)]))[key]

    async def opinion(self, url):
        async with self.owner.locked() as parts:
            return (await parts.admission.scorer(self.config)).strategy.priority(Lead(url))


@pytest.fixture
async def rig(request, tmp_path):
    where = settings = Settings(data=tmp_path)
    if getattr(request, "param", "") == "mongo":
        env = request.getfixturevalue("cluster_env")
        where = Settings(kafka="unused", mongo=env["SHAPECRAWL_MONGO"], database=env["SHAPECRAWL_DATABASE"])
    rig = Rig(await open_store(where, write=True), settings)
    following = asyncio.create_task(rig.crawls.run())
    yield rig
    following.cancel()
    await rig.store.close()


on_both_stores = pytest.mark.parametrize("rig", ["sqlite", "mongo"], indirect=True)

ORDERS = {
    "breadth": "plain named child deep owl.html listed",
    "depth": "child deep plain named owl.html listed",
    "best-first": "owl.html child plain named deep listed",
    "shark": "named owl.html child plain deep listed",
}


async def small_site(rig):
    await rig.seed(A)
    await rig.seed(A + "map.xml")
    await rig.answer(A, A + "hub", A + "dull", A + "plain", Link(A + "named", "owl", score=1))
    await rig.answer(A + "hub", A + "child", relevance=0.3)
    await rig.answer(A + "dull", A + "deep")
    await rig.answer(A + "map.xml", Link(A + "owl.html", priority=0.6), A + "listed", kind="sitemap")


@pytest.mark.parametrize("first", [None, "importance"])
@pytest.mark.parametrize("strategy", ORDERS)
async def test_each_strategy_has_its_order_also_when_it_takes_over(rig, strategy, first):
    await rig.configure(strategy=first or strategy)
    await small_site(rig)
    await rig.configure(strategy=strategy)
    assert await rig.order() == ORDERS[strategy]


@on_both_stores
async def test_a_plain_crawl_that_gains_a_topic_ranks_what_waits_by_its_words(rig):
    await rig.configure(topic="")
    await small_site(rig)
    assert (await rig.row(A + "named")).trail is None
    await rig.configure(strategy="shark")
    assert (await rig.order()).startswith("named owl.html ")


async def test_an_indexer_that_lacks_the_strategy_uses_the_default(rig):
    await rig.configure(strategy="absent")
    await small_site(rig)
    assert (await rig.order()).startswith("named owl.html ")


async def test_a_better_link_raises_a_waiting_url_and_a_worse_one_does_not_lower_it(rig):
    await rig.configure(strategy="shark")
    await rig.seed(A)
    await rig.answer(A, A + "hub", A + "1", Link(A + "2", score=0.5), A + "3")
    await rig.answer(A + "hub", A + "2", Link(A + "3", score=0.9))
    assert await rig.order() == "3 2 1"


async def test_cash_adds_up_once_for_each_page_that_links(rig):
    await rig.configure(strategy="importance", topic="")
    await rig.seed(A)
    await rig.answer(A, A + "hub", A + "1", A + "2")
    for _ in range(2):
        await rig.answer(A + "hub", A + "2")
    assert (await rig.row(A + "2")).priority == pytest.approx(1 / 12 + 1 / 48)
    assert await rig.order() == "2 1"


@pytest.mark.parametrize("remedy", ["link", "limit", "match", "topic"])
async def test_a_long_detour_ends_until_something_speaks_for_it(rig, remedy):
    await rig.configure()
    await rig.seed(A + "0")
    for n in range(6):
        assert await rig.issue() == [f"{A}{n}"]
        await rig.answer(f"{A}{n}", f"{A}{n + 1}", relevance=0)
    assert ((await rig.row(A + "6")).reason, await rig.issue()) == ("long_detour", [])
    if remedy == "link":
        await rig.seed(B)
        await rig.answer(B, A + "6", relevance=0.1)
    else:
        changes = {"limit": {"max_detour": 6}, "match": {"match": "off"}, "topic": {"topic": "lark"}}
        await rig.configure(**changes[remedy])
    assert await rig.issue() == [A + "6"]


@on_both_stores
async def test_lessons_reach_the_urls_that_wait_and_outlast_a_restart(rig):
    await rig.configure()
    await rig.seed(A)
    await rig.answer(A, *(f"{A}{folder}/{n}" for folder in ("dull", "room") for n in range(9)))
    for n in range(8):
        await rig.answer(f"{A}dull/{n}")
        await rig.answer(f"{A}room/{n}", images=6)
    assert (await rig.row(A + "room/8")).priority > (await rig.row(A + "dull/8")).priority + 0.3
    async with rig.owner.locked() as parts:  # Late enough for its next snapshot to be due.
        await parts.admission._steering.tend(rig.config, time.time() + 60)
    known = await rig.opinion(A + "room/new")
    rig.owner = rig.new_owner()
    assert await rig.opinion(A + "room/new") == pytest.approx(known, abs=0.001)
    await rig.configure(topic="lark")
    assert await rig.opinion(A + "room/new") < known - 0.3


@on_both_stores
async def test_indexers_share_trails_lessons_and_their_order(rig):
    ours, theirs = (Shard(2, frozenset([Shard(2, frozenset()).partition_of(url[7:-1])])) for url in (A, B))
    assert ours != theirs
    one, other = rig.new_owner(ours), rig.new_owner(theirs)
    passed_on = await rig.bus.subscribe("test", [topics.URLS_STATUS.name], Quiet())
    await rig.configure()
    rig.owner = one
    await rig.seed(A)
    await rig.answer(A, A + "room/1", Link(A + "best", score=1), Link(B, context=0.1), relevance=0.2)
    rig.owner = other
    await rig.apply(*(decode(topics.URLS_STATUS, record) for record in await passed_on.poll(9, 0.1)))
    assert ((await rig.row(B)).trail.context, (await rig.row(B)).trail.relevance) == (0.1, 0.2)
    before = await rig.opinion(A + "room/2")

    rig.owner = one
    assert await rig.issue() == [A + "best"]
    await rig.answer(A + "room/1", Link(A + "better", score=1), images=9, relevance=1)
    await rig.issue()
    await rig.apply()
    rig.owner = other
    assert B not in await rig.issue()
    assert await rig.opinion(A + "room/2") > before + 0.2

    rig.owner = one
    for url in (A + "best", A + "better"):
        await rig.answer(url)
    await rig.issue()
    await rig.apply()
    rig.owner = other
    assert await rig.issue() == [B]


async def test_what_a_strategy_passes_over_has_its_reason_and_is_queued_under_another(rig, monkeypatch):
    class Choosy(Strategy):
        def priority(self, lead):
            return 0

        def passes_over(self, lead):
            return {"b": "it is dull", "c": None}.get(lead.url[-1], "")

    monkeypatch.setitem(BUILT_IN, "choosy", Choosy)
    await rig.configure(strategy="choosy")
    await rig.seed(A + "seed-b")
    await rig.answer((await rig.issue())[0], A + "a", A + "b", A + "c")
    assert await rig.order() == "a c"
    assert ((row := await rig.row(A + "b")).reason, row.detail) == ("passed_over", "it is dull")
    await rig.configure(strategy="breadth")
    assert await rig.order() == "b"
