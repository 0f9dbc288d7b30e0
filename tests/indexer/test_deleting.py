import asyncio
import time

from shapecrawl_control.client import ControlClient
from shapecrawl_control.requests import CrawlChange
from shapecrawl_indexer.jobs import delete_crawl
from shapecrawl_indexer.jobs.delete_crawl import Deleter
from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import Command, CrawlSettings
from shapecrawl_store.tables import IMAGES, SIGHTINGS, TABLES
from tests.indexer.workbench import image, page, sha

A = "http://a.test"
DERIVED = ("tallies", "host_tallies", "heads", "passed")
DELETE = CrawlChange(name="a", state="deleted")


def start(name):
    settings = CrawlSettings(delay=0, sitemaps=False)
    return CrawlChange(name=name, state="running", settings=settings, seeds=[A + "/"])


async def crawl(indexer, name, images):
    await ControlClient(indexer.bus, indexer.store).apply(start(name))
    seed = await indexer.task()
    await indexer.send(page(seed, images=[f"{A}/{path}" for path in images], title=name, text="words"))
    await indexer.send(*(image(task, url) for url, task in (await indexer.tasks(len(images))).items()))
    return seed


async def rows_of(store, name):
    counts = {t.name: await store.count(t, {"crawl": name}) for t in TABLES if "crawl" in t.types}
    rows = {table: count[()] for table, count in counts.items() if count}
    # A living crawl's history grows with the clock, so it counts only when nothing else is left.
    return {table: count for table, count in rows.items() if table != "history"} or rows


async def test_a_deleted_crawl_leaves_nothing_and_its_name_starts_afresh(indexer):
    requests = ControlClient(indexer.bus, indexer.store)
    old_task = await crawl(indexer, "a", ["own", "shared"])
    await crawl(indexer, "b", ["shared"])
    await requests.apply(Command(action="rank", subject="a", at=time.time()))
    kept = await rows_of(indexer.store, "b")
    assert len(await rows_of(indexer.store, "a")) >= 7 and len(await indexer.listed()) == 2
    await indexer.published(topics.IMAGES_INDEXED)

    await requests.apply(DELETE)
    assert await rows_of(indexer.store, "a") == {} and await rows_of(indexer.store, "b") == kept
    assert {key: seen.crawls for key, seen in (await indexer.listed()).items()} == {sha(A + "/shared"): ["b"]}
    assert not await indexer.store.get(IMAGES, [sha(A + "/own")])
    told = {record.key.decode(): record.value for record in await indexer.published(topics.IMAGES_INDEXED)}
    assert told[sha(A + "/own")] is None and told[sha(A + "/shared")]

    await requests.apply(CrawlChange(name="a", state="running"))
    await indexer.seed(A + "/from-outside", crawl="a")
    assert await rows_of(indexer.store, "a") == {} and len(await indexer.published(topics.DEAD_LETTERS)) == 1

    await requests.apply(start("a"))
    new_task = await indexer.task()
    assert (new_task.url, new_task.visit) == (old_task.url, old_task.visit)
    await indexer.send(page(old_task, links=[A + "/late"]))
    assert (await indexer.progress("a")).counts == {"page:queued": 1}
    await indexer.send(page(new_task, images=[A + "/own"]))
    await indexer.seed(A + "/from-outside", crawl="a")
    assert (await indexer.tasks(2)).keys() == {A + "/own", A + "/from-outside"}


async def test_a_deletion_that_is_cut_off_is_finished_before_the_name_is_used_again(indexer, monkeypatch):
    await crawl(indexer, "a", ["one", "two", "three"])
    delete, midway = indexer.store.delete, asyncio.Event()

    async def delete_and_hang(table, where):
        await delete(table, where)
        if table is SIGHTINGS:
            midway.set()
            await asyncio.Future()

    monkeypatch.setattr(delete_crawl, "_BATCH", 2)
    monkeypatch.setattr(indexer.store, "delete", delete_and_hang)
    indexer.configs["a"] = await ControlClient(indexer.bus, indexer.store).change(DELETE)
    await asyncio.wait_for(midway.wait(), 20)
    await indexer.stop()
    assert (await rows_of(indexer.store, "a"))["sightings"] == 1
    monkeypatch.undo()
    await indexer.start()
    await ControlClient(indexer.bus, indexer.store).apply(start("a"))
    assert (await indexer.task()).url == A + "/"
    assert (await rows_of(indexer.store, "a")).keys() == {"urls", "sites", *DERIVED}
    assert await indexer.listed() == {}


async def test_no_row_goes_before_every_indexer_has_let_go(indexer):
    await crawl(indexer, "a", ["one"])
    indexer.loop.stop()
    await indexer._running
    config = await ControlClient(indexer.bus, indexer.store).change(DELETE)
    await indexer.crawls.at_revision("a", config.revision)
    shards = sorted((Shard(2, frozenset([n])) for n in range(2)), key=lambda shard: shard.owns("a"))
    other, sweeper = (
        Deleter(
            PartitionState(shard, indexer.bus, indexer.store, indexer.crawls, indexer.settings),
            indexer.store,
            indexer.crawls,
        )
        for shard in shards
    )
    # What is derived is made anew for two partitions.
    before = {name: rows for name, rows in (await rows_of(indexer.store, "a")).items() if name not in DERIVED}
    for deleter in (sweeper, sweeper, other):
        await deleter.advance()
        assert (await rows_of(indexer.store, "a")).items() >= before.items()
    await sweeper.advance()
    assert await rows_of(indexer.store, "a") == {}
