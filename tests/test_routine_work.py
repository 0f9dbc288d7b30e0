"""What routine work reads must not grow with the store.

MongoDB's profiler counts the keys and documents that it examines, and SQLite the steps of its machine.
"""

import asyncio
import contextlib
import json
import math
import sqlite3
import time
from collections import Counter

import httpx
import pytest

from shapecrawl.actions import status
from shapecrawl_control import completion
from shapecrawl_control.client import ControlClient, CrawlChange
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import Command, CrawlConfig
from shapecrawl_search.api.app import build_app
from shapecrawl_search.api.context import Backend, Indexer
from shapecrawl_search.api.executors import open_executor
from shapecrawl_search.api.uploads import Uploads
from shapecrawl_search.exports.request import ExportRequest
from shapecrawl_search.exports.source import Export
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.model.query import Filters
from shapecrawl_store import tables
from shapecrawl_store.backends.mongo import _document
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import scan
from shapecrawl_store.listed_count import inherit_count
from shapecrawl_store.tables import CRAWLS, HOSTS, PAGES, URLS, CrawlRow, url_id
from tests.indexer.workbench import Workbench, image, page, sha
from tests.support.examined import Examined, database_of, examining, fill

POLLED = (
    "crawls",
    "crawls/large",
    "crawls/large/history",
    "crawls/large/pages?limit=10",
    "crawls/large/pages?limit=10&matching=true",
    "crawls/small",
    "crawls/small/history",
    "hosts",
    "hosts?offset=50",
    "hosts?crawl=large&limit=10",
    "hosts?crawl=small&limit=10",
    "images?crawl=large&limit=20",
    "images?crawl=small&limit=20",
    "jobs",
    "pause",
    "watches",
)


def grow(database, start, end, pages_a_host):
    """The crawl `large`, from `start` URLs to `end`. A tenth are on a site that blocks the crawler."""
    denied = (end - start) // 10
    hosts = {f"h{n}.test": pages_a_host for n in range(start, end - denied, pages_a_host)}
    hosts[f"wall{start}.test"] = denied
    fill(database, hosts, crawl="large", partitions=1, visited=0.5, lean=True, page="http://h0.test/0.html")
    database[HOSTS.name].update_one({"_id": f"wall{start}.test"}, {"$set": {"denied_since": 1}})
    rows = [row for host, pages in hosts.items() for n in range(pages // 16) for row in content_of(host, n)]
    for table in tables.TABLES:
        if own := [_document(table, row) for row in rows if type(row) is table.row]:
            database[table.name].insert_many(own, ordered=False)


def content_of(host, number):
    """A page with an image, which waits for the models."""
    url, picture = f"http://{host}/{number}.html", f"http://{host}/{number}.png"
    key, resolution, content = url_id("large", url), url_id("large", picture), sha(picture)
    seen, slot = tables.Appearances([picture], [url], ["large"], [host]), slot_of(content)
    at = slot / 1000
    return (
        tables.PageRow(key, "large", url, host, images=[picture], matches=number % 2 == 0, at=at),
        tables.FingerprintRow(key, "large", host, url),
        tables.SightingRow(key, "large", url, host, picture, resolution),
        tables.ResolutionRow(resolution, "large", picture, host, content, at=at),
        tables.ImageRow(content, "png", 40, 40, 1, first_seen=at),
        tables.ListingRow(content, slot, True, seen, at),
        tables.JobRow(key, content, slot, "embedding", "embedder", "", at),
    )


async def crawl_a_small_site(indexer, host):
    await indexer.configure("small")
    await indexer.seed(f"http://{host}/", f"http://other.{host}/", crawl="small")
    for url, task in (await indexer.tasks(2)).items():
        await indexer.send(page(task, images=[url + "a.png"]))
    await indexer.send(*(image(task, url) for url, task in (await indexer.tasks(2)).items()))
    await completion.wait_until_listed(indexer.store)


@contextlib.asynccontextmanager
async def api_of(settings, store, indexes=None):
    indexes = indexes or await Indexes.open(settings.data / "indexes", store, settings.embedding_model)
    (ready := asyncio.Event()).set()
    async with open_executor(settings, 1) as executor:
        parts = indexes, Indexer(None, [], str), Uploads(None, None), executor, executor, ready
        transport = httpx.ASGITransport(build_app(Backend(settings, store, *parts)))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1/api/v1") as client:
            await client.get("hosts?crawl=none")  # The executor opens its store.
            yield client
    indexes.close()


async def costs_of_routine_work(settings, store, counting, host):
    costs = {}

    async def measure(name, work):
        with counting() as costs[name]:
            return await work

    async def exported(records, filters):
        return len([one async for one in Export(store, ExportRequest(records, filters)).documents()])

    async def fetched_on(host):
        return (await store.count(URLS, {"host": host, "state": "fetched"}))[()]

    async def replanned():
        await indexer.configure("small", budget=1)
        async with asyncio.timeout(20):
            while (await indexer.row(f"http://{host}/", "small")).due == due:
                await asyncio.sleep(0.05)

    began = time.time()
    indexer = Workbench(store, Settings(data=settings.data, queue_size=10_000))
    await store.put(CRAWLS, [CrawlRow("large", CrawlConfig(name="large", revision=1, state="stopped"))])
    await indexer.start()
    await crawl_a_small_site(indexer, host)
    due = (await indexer.row(f"http://{host}/", "small")).due
    await measure("a new budget", replanned())
    await indexer.stop()

    # No indexer runs meanwhile, so nothing else is counted, and the large crawl's tasks stay where they are.
    await store.put(CRAWLS, [CrawlRow("large", CrawlConfig(name="large", revision=1))])
    async with api_of(settings, store) as api:
        for route in POLLED:
            assert (await measure(route, api.get(route))).status_code == 200, route
        first = (await api.get("hosts?limit=5")).json()
        assert first["hosts"][0]["trouble"] and first["total"] > 5 and not first["total_is_exact"]
        jobs = (await api.get("jobs")).json()["jobs"][0]
        waiting = sum((await store.count(tables.JOBS, {"job": jobs["job"]})).values())
        assert jobs["estimated"] and jobs["waiting"] == pytest.approx(waiting, rel=0.25)
    await measure("status", status.read_overview(settings))
    await measure("the wait for a pass", completion.wait_for_pass(store, None, settings, "small"))
    for records, filters, expected in (
        ("images", Filters("small"), 2),
        ("images", Filters(host=host), 1),
        ("images", Filters(since=began), 2),
        ("images", Filters(before=0), 0),
        ("pages", Filters("small"), 2),
        ("pages", Filters(host=host), 1),
        ("pages", Filters("large", "h0.test"), await fetched_on("h0.test")),
        ("broken-links", Filters("small"), 0),
    ):
        name = f"{records} by {[name for name, value in vars(filters).items() if value]}"
        assert await measure(name, exported(records, filters)) == expected, name

    await store.put(CRAWLS, [CrawlRow("large", CrawlConfig(name="large", revision=1, state="stopped"))])
    await indexer.start()
    control = ControlClient(indexer.bus, store)
    assert await measure("a purge", control.apply(Command(action="purge", subject=host, at=began), 60))
    assert await exported("images", Filters("small")) == 1
    assert await measure("a deletion", control.apply(CrawlChange(name="small", state="deleted"), 60))
    assert not await store.find(PAGES, {"crawl": "small"}, limit=1)
    await indexer.stop()
    await store.delete(CRAWLS, {"id": "small"})
    await store.delete(tables.RECEIPTS, {})
    return costs


@pytest.fixture
def mongo_settings(cluster_env, tmp_path, monkeypatch):
    async def no_backlogs(_):
        return {}

    monkeypatch.setattr(completion, "_QUIET_SECONDS", 0)
    monkeypatch.setattr("shapecrawl_control.jobs.MOST_COUNTED", 150)  # So that both sizes have more.
    monkeypatch.setattr(status, "_from_kafka", no_backlogs)
    url, name = cluster_env["SHAPECRAWL_MONGO"], cluster_env["SHAPECRAWL_DATABASE"]
    return Settings(data=tmp_path, kafka="unused", mongo=url, database=name)


def assert_no_growth(small, large, slack):
    """`slack` is for the indexer's idle rounds, whose number goes by the clock."""
    grown = {
        name: (cost.total, large[name])
        for name, cost in small.items()
        if large[name].total > 1.2 * cost.total + slack
    }
    print({name: (cost.total, large[name].total) for name, cost in small.items()})
    assert all(small[name].total for name in ("crawls", "hosts", "status", "a purge")), "nothing was counted"
    assert not grown, "\n\n".join(
        f"{name}: from {before} to {after}" for name, (before, after) in grown.items()
    )


async def test_mongodb_examines_no_more_at_100_000_urls_than_at_10_000(mongo_settings):
    store, costs = await open_store(mongo_settings, write=True), []
    with database_of(mongo_settings) as database:
        for start, end in ((0, 10_000), (10_000, 100_000)):
            grow(database, start, end, pages_a_host=40)
            costs.append(
                await costs_of_routine_work(
                    mongo_settings, store, lambda: examining(database), f"s{end}.test"
                )
            )
    await store.close()
    assert_no_growth(*costs, slack=500)


async def test_an_export_by_format_size_or_licence_reads_all_only_if_the_indexes_are_behind(
    mongo_settings, monkeypatch
):
    async def add(name):
        seen = tables.Appearances([f"http://odd.test/{name}"], licences=["cc-by"])
        await store.put(tables.IMAGES, [tables.ImageRow(sha(name), "gif", 900, 900, 1)])
        await store.put(tables.LISTINGS, [tables.ListingRow(sha(name), 0, True, seen, 1)])

    async def exported(asked):
        with examining(database) as cost:
            lines = (await api.get("exports/images.jsonl", params=asked)).text.splitlines()
        return {json.loads(line)["sha256"] for line in lines}, cost.total

    monkeypatch.setattr("shapecrawl_search.api.context._CATCH_UP_SECONDS", 0.05)
    store = await open_store(mongo_settings, write=True)
    with database_of(mongo_settings) as database:
        grow(database, 0, 20_000, pages_a_host=32)
        await add("first")
        await inherit_count(store)
        indexes = await Indexes.open(mongo_settings.data / "indexes", store)
        await indexes.catch_up()
        async with api_of(mongo_settings, store, indexes) as api:
            caught_up_at, indexes.current_at = indexes.current_at, math.inf
            for asked in ({"format": "gif"}, {"min_size": 800}, {"licence": "cc"}):
                found, cost = await exported(asked)
                assert found == {sha("first")} and cost < 50, asked
            indexes.current_at = caught_up_at
            await add("late")
            found, cost = await exported({"format": "gif"})
            assert found == {sha("first"), sha("late")} and cost > 1000
    await store.close()


async def test_sqlite_takes_no_more_steps_at_10_000_urls_than_at_3500(mongo_settings, tmp_path, monkeypatch):
    steps, connect = Counter(), sqlite3.connect

    def counted_connection(*arguments, **options):
        connection = connect(*arguments, **options)
        running = [""]
        connection.set_trace_callback(lambda statement: running.__setitem__(0, statement[:300]))
        connection.set_progress_handler(lambda: steps.update({running[0]: 100}), 100)
        return connection

    @contextlib.contextmanager
    def counting():
        steps.clear()
        yield (examined := Examined())
        examined.operations = [(number, statement) for statement, number in steps.most_common()]

    # Quick reads would put a progress handler of their own in the place of ours.
    monkeypatch.setattr("shapecrawl_store.backends.sqlite.SqliteStore._quickly", lambda *_: None)
    monkeypatch.setattr(sqlite3, "connect", counted_connection)
    settings, costs = Settings(data=tmp_path), []
    store, source = await open_store(settings, write=True), await open_store(mongo_settings, write=True)
    with database_of(mongo_settings) as database:
        for start, end in ((0, 3500), (3500, 10_000)):
            grow(database, start, end, pages_a_host=16)
            for table in tables.TABLES:
                async for rows in scan(source, table, size=5000):
                    await store.insert(table, rows)
                await source.delete(table, {})
            costs.append(await costs_of_routine_work(settings, store, counting, f"s{end}.test"))
    await store.close()
    await source.close()
    assert_no_growth(*costs, slack=4000)
