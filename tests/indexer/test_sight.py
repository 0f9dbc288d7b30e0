"""Crawls that go by sight. The test plays the web, the parser and the embedder."""

import asyncio
import struct
import time

import pytest

from shapecrawl_control.client import ControlClient
from shapecrawl_control.completion import wait_until_listed
from shapecrawl_control.explain_url import explain_url
from shapecrawl_control.progress import has_work
from shapecrawl_control.requests import CrawlChange
from shapecrawl_indexer.jobs import look
from shapecrawl_indexer.strategies import Lead
from shapecrawl_indexer.strategies.learned import Learned
from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.jobs import Embedding, Enrichment
from shapecrawl_schemas.pages import PageImage, ParsedPage
from shapecrawl_schemas.records import decode, encode
from shapecrawl_schemas.sight import Aim, VisualSubject
from shapecrawl_store.tables import IMAGES, JOBS
from tests.indexer.played_web import Page, Picture, PlayedWeb
from tests.indexer.workbench import sha

A = "http://a.test/"
KINDS = ("dog", "cat", "car")
on_sqlite = pytest.mark.parametrize("indexer", ["sqlite"], indirect=True)


def vector(text):
    return struct.pack("<3e", *(text.startswith(kind) for kind in KINDS))


def gallery(*contents, folder=A):
    pictures = {f"{folder}{number}.png": Picture(content) for number, content in enumerate(contents)}
    return {folder: Page(tuple(PageImage(url=url, unsure=True) for url in pictures)), **pictures}


class SeenWeb(PlayedWeb):
    """A picture shows what its content begins with, and `broken` cannot be embedded."""

    embeds = True

    def __init__(self, indexer, answers):
        super().__init__(indexer, answers)
        self.embedded, self.outlined = [], set()

    async def start(self, name="default", seeds=(A,), **settings):
        settings = CrawlSettings(**{"delay": 0, "sitemaps": False, **settings})
        change = CrawlChange(name=name, state="running", settings=settings, seeds=list(seeds))
        await ControlClient(self.indexer.bus, self.indexer.store).apply(change)

    async def finish(self, name="default"):
        async def done():
            store, sees = self.indexer.store, self.indexer.crawls.current(name).sees
            return (
                sees and not await has_work(store, name, time.time(), 60) and not await store.count(JOBS, {})
            )

        for _ in range(2):
            await self.until(done)
            await self.step()
            await wait_until_listed(self.indexer.store)

    async def step(self):
        await super().step()
        for record in await self.indexer.published(topics.IMAGES_TODO):
            job = decode(topics.IMAGES_TODO, record)
            if job.of_subject or self.embeds:
                result = Enrichment(**dict(job.reference()), **self.made(job, record.value.decode()))
                await self.indexer.publish(encode(topics.IMAGES_ENRICHED, job.sha256, result))

    def made(self, job, body):
        if job.of_subject:
            topic = VisualSubject.model_validate_json(body).topic
            if topic == "broken":
                return {"problem": "it is damaged"}
            return {"aims": [Aim(model="one", vector=vector(topic), half=0.5, steepness=4)]}
        if job.job == "subject":
            self.outlined.add(body)
            return {"shapes": []}
        self.embedded.append(body)
        if body == "broken":
            return {"problem": "it is damaged"}
        return {"embedding": Embedding(model="one", vector=vector(body))}

    async def _result(self, task):
        result, config = await super()._result(task), self.indexer.crawls.current(task.crawl)
        if isinstance(result, ParsedPage):
            result.subject = config.settings.reading_id(None, config.sees)
        return result

    async def why(self, url):
        return " ".join((await explain_url(self.indexer.store, url, time.time())).crawls[0].explanation)


@pytest.fixture
async def seeing(indexer, monkeypatch):
    monkeypatch.setattr(look, "_IDLE_SECONDS", 0.05)
    await indexer.restart(models="on", embedding_model="one", grace_hours=0)
    return indexer


async def test_each_crawl_keeps_what_shows_its_subject(seeing):
    site = gallery("dog 1", "cat 1", "car 1", "broken")
    site[A] = Page((*site[A].images, PageImage(url=f"{A}worded.png", alt="a dog")))
    web = SeenWeb(seeing, site | {f"{A}worded.png": Picture("car 2")})
    await web.start(topic="dog")
    await web.finish()

    kept = {sha("dog 1"), sha("car 2")}
    listed = await seeing.listed()
    assert listed.keys() == await web.files() == kept
    assert listed[sha("dog 1")].relevance == pytest.approx(0.88, abs=0.01)
    assert {record.key.decode() for record in await seeing.published(topics.IMAGES_INDEXED)} == kept
    assert sorted(web.embedded) == ["broken", "car 1", "car 2", "cat 1", "dog 1"]
    assert web.outlined == {"dog 1", "car 2"}
    assert (await seeing.progress()).images == 2
    assert "scores 0.88" in await web.why(f"{A}0.png")
    assert "scores 0.11" in await web.why(f"{A}1.png")
    assert "could not be judged by sight: it is damaged" in await web.why(f"{A}3.png")
    assert not await seeing.store.count(JOBS, {})

    web.answers[A] = Page(site[A].images[:3])
    await web.start("cats", topic="cat")
    await web.finish("cats")
    crawls = {key: one.crawls for key, one in (await seeing.listed()).items()}
    assert crawls == {sha("dog 1"): ["default"], sha("car 2"): ["default"], sha("cat 1"): ["cats"]}
    assert await web.files() == crawls.keys()
    assert web.embedded.count("dog 1") == 1


@on_sqlite
async def test_a_new_topic_judges_the_kept_and_the_dropped_again(seeing):
    web = SeenWeb(seeing, gallery("dog 1", "cat 1", "car 1"))
    for topic in ("dog", "cat"):
        await web.start(topic=topic)
        await web.finish()
        assert (await seeing.listed()).keys() == {sha(f"{topic} 1")}
        assert (await seeing.progress()).images == 1


@on_sqlite
async def test_images_wait_unlisted_for_their_verdicts_through_a_restart(seeing):
    web = SeenWeb(seeing, gallery("dog 1", "cat 1"))
    web.embeds = False
    await web.start(topic="dog")

    async def both_are_out():
        return (await seeing.progress()).counts["image:queued:unjudged"] == 2

    await web.until(both_are_out)
    assert not await seeing.listed() and not await seeing.store.count(IMAGES, {})
    assert await has_work(seeing.store, "default", time.time(), 60)
    assert "waiting for the model" in await web.why(f"{A}0.png")
    seeing.configs["default"] = seeing.crawls.current("default")
    await seeing.restart()
    web.embeds = True
    await web.finish()
    assert (await seeing.listed()).keys() == await web.files() == {sha("dog 1")}
    assert web.asked[f"{A}0.png"] == 1


@on_sqlite
async def test_max_images_counts_those_that_are_kept(seeing):
    web = SeenWeb(seeing, gallery("cat 1", "dog 1", "cat 2", "dog 2", "dog 3", "dog 4"))
    await web.start(topic="dog", max_images=2)
    await web.finish()
    assert len(await seeing.listed()) == (await seeing.progress()).images == 2


@on_sqlite
async def test_a_barren_section_is_sampled_and_a_fruitful_one_is_not(seeing):
    barren = gallery(*(f"car {n}" for n in range(80)), "dog alone", folder=f"{A}x/")
    late = gallery(*(f"cat {n}" for n in range(12)), "dog late", folder=f"{A}y/")
    web = SeenWeb(seeing, barren | late | {A: Page(links=(f"{A}x/", f"{A}y/"))})
    await web.start(topic="dog")
    await web.finish()
    assert (await seeing.listed()).keys() == {sha("dog late")}
    unsampled = (await seeing.progress()).counts["image:skipped:not_sampled"]
    assert unsampled == len(barren.keys() - web.asked.keys()) >= 30
    assert "--no-sample" in await web.why(f"{A}x/80.png")

    await web.start(topic="dog", sample=False)
    await web.finish()
    assert (await seeing.listed()).keys() == {sha("dog late"), sha("dog alone")}
    assert max(web.asked.values()) == 1


@on_sqlite
async def test_a_gallery_is_fetched_at_once_and_a_stray_pictures_section_last(seeing):
    stray = gallery("dog astray", *(f"car {n}" for n in range(39)), folder=f"{A}x/")
    dogs = gallery(*(f"dog {n}" for n in range(40)), folder=f"{A}y/")
    web = SeenWeb(seeing, stray | dogs | {A: Page(links=(f"{A}x/", f"{A}y/", f"{A}slow"))})
    web.unanswered = {f"{A}slow"}  # So the crawl has something else to do.
    await web.start(topic="dog")

    async def all_dogs_listed():
        return len(await seeing.listed()) == 41

    await web.until(all_dogs_listed)
    assert len(stray.keys() & web.asked.keys()) <= 12
    web.unanswered = set()
    await web.finish()
    assert stray.keys() <= web.asked.keys()


@on_sqlite
async def test_a_late_hit_brings_back_what_was_left_out(seeing):
    first = gallery(*(f"car {n}" for n in range(80)), folder=f"{A}x/")
    web = SeenWeb(seeing, first)
    await web.start(seeds=[f"{A}x/"], topic="dog")
    await web.finish()
    assert first.keys() - web.asked.keys()
    later = gallery(*(f"dog {n}" for n in range(8)), folder=f"{A}x/more")
    web.answers |= later
    await web.start(seeds=[f"{A}x/more"], topic="dog")
    await web.finish()
    assert (first | later).keys() <= web.asked.keys()


def test_one_rich_folder_does_not_put_its_hosts_poor_ones_before_unknown_ones():
    learned = Learned()
    for _ in range(20):
        learned.judged(Lead("http://a.test/rich/a"), wanted=True)
    for _ in range(3):
        learned.judged(Lead("http://a.test/poor/a"), wanted=False)
    poor = Lead("http://a.test/poor/b", source="http://a.test/poor/a")
    assert learned.priority(poor) < learned.priority(Lead("http://b.test/new/"))


@on_sqlite
async def test_a_subject_that_cannot_be_embedded_ends_the_pass_with_its_cause(seeing):
    web = SeenWeb(seeing, gallery("dog 1"))
    await web.start(topic="broken")
    async with asyncio.timeout(20):
        while await has_work(seeing.store, "default", time.time(), 60):
            await web.step()
    assert seeing.crawls.current("default").sight.problem == "it is damaged"
    assert not web.asked


def test_late_verdicts_move_learned_toward_their_folder_and_host():
    taught, other = Learned(), Learned()
    for _ in range(3):
        taught.judged(Lead("http://a.test/1/a"), wanted=True)
        taught.judged(Lead("http://b.test/1/a"), wanted=False)
    other.merge(taught.save())
    urls = [
        "http://a.test/1/b",
        "http://a.test/2/b",
        "http://c.test/1/b",
        "http://b.test/2/b",
        "http://b.test/1/b",
    ]
    for strategy in (taught, other):
        assert sorted(sorted(urls), key=lambda url: -strategy.priority(Lead(url))) == urls
