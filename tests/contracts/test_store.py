"""What the indexer and search may expect of a store. Every test runs on SQLite and on MongoDB."""

import hashlib
import random
import sqlite3
import sys
from dataclasses import replace

import gridfs
import pytest

from shapecrawl_runtime.bus.partitioning import Shard, slot_of
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_store.backends import mongo as mongo_store
from shapecrawl_store.backends import sql
from shapecrawl_store.backends.sqlite import DATABASE_FILE
from shapecrawl_store.blobs import gridfs as gridfs_blobs
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import (
    FORMAT_VERSION,
    Above,
    AtMost,
    Between,
    Change,
    In,
    NotIn,
    StartsWith,
    StoreRefused,
    scan,
    scan_by,
)
from shapecrawl_store.listed_count import count_listed, inherit_count, note_turning
from shapecrawl_store.tables import IMAGES, LISTINGS, URLS, Appearances, ImageRow, ListingRow, UrlRow
from tests.contracts.stores import directly
from tests.support.examined import database_of, examining


@pytest.fixture
async def store(settings):
    store = await open_store(settings, write=True)
    yield store
    await store.close()


@pytest.fixture(params=["local", "s3"])
def originals(request, settings):
    """Ask for it before `store`."""
    if request.param == "s3":
        settings.originals = request.getfixturevalue("s3_place")


def url(name, **fields):
    return UrlRow(**{"id": name, "crawl": "c", "url": f"http://h/{name}", "host": "h", "slot": 0} | fields)


async def ids(store, where, order=("id",), limit=100):
    return "".join(row.id for row in await store.find(URLS, where, order=order, limit=limit))


async def test_rows_come_back_as_they_were_written_also_to_a_reader(store, settings):
    awkward = "'; DROP TABLE urls; -- $gt \x00 日本語 🦊"
    shape = Shape(
        polygon=[(0, 0), (1.5, 0), (0, 1)], confidence=1, vector=Descriptor(version=1, values=[0.1])
    )
    rows = {
        URLS: url("007", text=awkward, etag="007", seed=True, due=1.7e9 + 0.123456, visit=2**62, page=None),
        IMAGES: ImageRow(
            id="i", format="png", width=1, height=2, size=3, shapes=[shape], thumbnail=b"\0\xff"
        ),
        LISTINGS: ListingRow(id="é", slot=1, appearances=Appearances(words={"$a.b": awkward})),
    }
    reader = await open_store(settings, write=False)
    for table, row in rows.items():
        await store.put(table, [row])
        assert await reader.get(table, [row.id, "absent"]) == {row.id: row}
    assert (await reader.get(URLS, {"007"}))["007"].seed is True
    assert await ids(reader, {"text": awkward}) == "007"
    await reader.close()


async def test_insert_keeps_put_replaces_and_update_obeys_its_condition(store):
    await store.insert(URLS, [url("a", depth=1)])
    await store.insert(URLS, [url("a", depth=2), url("b", depth=3), url("b", depth=4), url("c", etag="e")])
    await store.put(URLS, [url("c", depth=5), url("d"), url("d", depth=6)])
    rows = await store.get(URLS, ["a", "b", "c", "d"])
    assert rows == {name: url(name, depth=depth) for name, depth in zip("abcd", (1, 3, 5, 6), strict=True)}

    first, replay = (Change("a", {"visit": 1, "etag": etag}, when={"visit": 0}) for etag in ("1st", "2nd"))
    assert await store.update(URLS, [first, replay, Change("absent", {"visit": 1})]) == 1
    assert await store.update(URLS, [Change("b", {"depth": 3}), Change("c", {})]) == 2
    assert await store.find(URLS, {"visit": 1}, limit=sys.maxsize) == [
        replace(rows["a"], visit=1, etag="1st")
    ]

    await store.put(LISTINGS, [ListingRow(id="l", slot=0)])
    await store.update(LISTINGS, [Change("l", {"appearances": Appearances(urls=["u"])})])
    assert (await store.get(LISTINGS, ["l"]))["l"].appearances == Appearances(urls=["u"])

    await store.insert(URLS, [])
    await store.put(URLS, [])
    await store.delete(URLS, {"id": In([])})
    assert (await store.update(URLS, []), await store.get(URLS, [])) == (0, {})
    await store.delete(URLS, {"depth": Above(3)})
    assert await ids(store, {}) == "ab"


async def test_conditions_order_and_counts(store):
    await store.put(
        URLS,
        [
            url("a", slot=4, priority=1, found_at=2, etag="x", seed=True),
            url("b", slot=5, priority=2.5, found_at=3, etag="y"),
            url("c", slot=2**31 - 1, priority=1.0, found_at=1, crawl="other"),
        ],
    )
    for where, expected in [
        ({"crawl": "c", "priority": 1}, "a"),
        ({"seed": False}, "bc"),
        ({"seed": In([True])}, "a"),
        ({"etag": None}, "c"),
        ({"etag": In({"x", "z"})}, "a"),
        ({"etag": In(["x", None])}, "ac"),
        ({"etag": NotIn(["x"])}, "bc"),
        ({"etag": NotIn(["x", None])}, "b"),
        ({"etag": In([])}, ""),
        ({"etag": NotIn([])}, "abc"),
        ({"etag": AtMost("x")}, "a"),
        ({"priority": Above(1)}, "b"),
        ({"priority": AtMost(1)}, "ac"),
        ({"found_at": Between(1, 3)}, "ab"),
        ({"priority": Between(0.5, 1)}, "ac"),
        ({"priority": Between(1, 1)}, ""),
        ({"visited_at": Between(-1, 1)}, ""),
        ({"slot": Shard(4, frozenset({0, 3}))}, "ac"),
        ({"slot": Shard(4, frozenset())}, ""),
        ({"slot": Shard(1, frozenset({0}))}, "abc"),
    ]:
        assert await ids(store, where) == expected, where
    assert await ids(store, {}, ["-priority", "found_at"]) == "bca"
    assert [await ids(store, {}, ["-id"], limit) for limit in (0, 2)] == ["", "cb"]

    assert await store.count(URLS, {}) == {(): 3}
    assert await store.count(URLS, {}, ["id"], summing="size") == {}
    await store.update(URLS, [Change("a", {"size": 2**33}), Change("b", {"size": 5})])
    assert await store.count(URLS, {}, summing="size") == {(): 2**33 + 5}
    assert await store.count(URLS, {"crawl": "absent"}) == {}
    assert await store.count(URLS, {}, ["crawl", "seed"]) == {
        ("c", True): 1,
        ("c", False): 1,
        ("other", False): 1,
    }
    assert await store.count(URLS, {"id": Above("a")}, ["etag"]) == {("y",): 1, (None,): 1}


async def test_a_prefix_is_plain_text(store):
    texts = ["a.c", "abc", "A.c", "x\na.c", "50%_", "50xy", "[(\\*", "日本 語🦊"]
    await store.put(URLS, [url(str(n), etag=text) for n, text in enumerate([*texts, None])])
    for prefixes, expected in [
        (["a."], "0"),
        (["a.c", "a", "A"], "012"),
        (["50%_"], "4"),
        ({"[(\\"}, "6"),
        (["日本 語🦊"], "7"),
        (["x\n"], "3"),
        (["bc", "abcd"], ""),
        ([""], "01234567"),
        ([], ""),
    ]:
        assert await ids(store, {"etag": StartsWith(prefixes)}) == expected, prefixes


async def test_any_number_of_prefixes_may_be_given(store):
    await store.put(URLS, [url("a"), url("b")])
    assert await ids(store, {"id": StartsWith([*map(str, range(2000)), "b"])}) == "b"


async def test_sqlite_overwrites_what_it_deletes(tmp_path, monkeypatch):
    def as_sqlite_is_built_by_default(*args, connect=sqlite3.connect, **options):
        connection = connect(*args, **options)
        connection.execute("PRAGMA secure_delete = OFF")
        return connection

    monkeypatch.setattr(sqlite3, "connect", as_sqlite_is_built_by_default)
    store = await open_store(Settings(data=tmp_path), write=True)
    await store.put(URLS, [url("a", text="kept words"), url("b", text="purged words " * 2000)])
    await store.delete(URLS, {"id": "b"})
    await store.close()
    on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"kept words" in on_disk
    assert b"purged words" not in on_disk


async def test_a_scan_finds_whole_and_half_written_files_and_a_delete_removes_both(
    originals, store, settings, monkeypatch
):
    async def held(after=""):
        return [sha256 async for batch in store.blobs.scan(after) for sha256 in batch]

    monkeypatch.setattr(gridfs_blobs, "_SCAN_BATCH", 2)
    files = {hashlib.sha256(data).hexdigest(): data for data in (b"", b"a", b"b", b"c", bytes(900_000))}
    half = "7" * 64
    assert await held() == []
    await store.blobs.put(files)
    if settings.mongo:
        with directly(settings) as database:
            database["originals.chunks"].insert_one({"files_id": half, "n": 1, "data": b"x"})
    else:
        (settings.data / "images/77").mkdir(parents=True)
        (settings.data / f"images/77/{half}.part").write_bytes(b"x")
        (settings.data / "images/77/Thumbs.db").write_bytes(b"x")

    hashes = sorted([*files, half])
    assert await held() == hashes
    assert await held(hashes[2]) == hashes[3:]
    assert await store.blobs.exists([*hashes, "0" * 64, "../store.sqlite"]) == set(files)
    assert await store.blobs.get(half) is None
    for sha256 in hashes:
        await store.blobs.delete(sha256)
    assert await held() == []


async def test_files_are_kept_by_their_hash(originals, store, settings):
    for data in (b"", random.Random(1).randbytes(15_000_000)):
        sha256 = hashlib.sha256(data).hexdigest()
        assert await store.blobs.get(sha256) is None
        await store.blobs.put({sha256: data})
        await store.blobs.put({sha256: data})
        assert await store.blobs.get(sha256) == data
        assert await store.blobs.local.exists([sha256]) == (set() if settings.originals else {sha256})
        if settings.mongo and not settings.originals:
            with directly(settings) as database:
                assert gridfs.GridFS(database, "originals").get(sha256).read() == data
        await store.blobs.delete(sha256)
        await store.blobs.delete(sha256)
        assert await store.blobs.get(sha256) is None
    assert await store.blobs.get(str(settings.data / DATABASE_FILE)) is None


async def test_a_write_that_can_never_succeed_is_not_taken_for_an_outage(store, settings):
    await store.put(URLS, [url("a", text="x" * 9_000_000)])
    impossible = {"detail": "x" * 9_000_000} if settings.mongo else {"no_such_field": 1}
    with pytest.raises((ValueError, sqlite3.Error)) as caught:
        await store.update(URLS, [Change("a", impossible)])
    assert not isinstance(caught.value, Unavailable)


async def test_rows_of_other_releases_lack_a_field_or_have_one_more(store, settings):
    await store.put(URLS, [url("a", hops=3)])
    with directly(settings) as database:
        if settings.mongo:
            database.urls.update_many({}, {"$unset": {"hops": 1}, "$set": {"newer": 1}})
        else:
            database.executescript("ALTER TABLE urls DROP hops; ALTER TABLE urls ADD newer DEFAULT 1")
    await store.close()
    reopened = await open_store(settings, write=True)
    assert await reopened.get(URLS, ["a"]) == {"a": url("a")}
    await reopened.close()


async def test_a_store_from_a_newer_release_is_refused_untouched(settings):
    def snapshot():
        if not settings.mongo:
            return {path.name: path.read_bytes() for path in settings.data.iterdir()}
        with directly(settings) as database:
            return {name: list(database[name].find()) for name in database.list_collection_names()}

    if not settings.mongo:
        settings.data.mkdir()
    with directly(settings) as database:
        if settings.mongo:
            database.meta.insert_one({"_id": "format", "version": FORMAT_VERSION + 1})
        else:
            database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = snapshot()
    for write in (True, False):
        with pytest.raises(StoreRefused, match=r"newer shapecrawl.*Upgrade"):
            await open_store(settings, write=write)
    assert snapshot() == before


async def test_the_frontier_and_a_scan_read_no_more_rows_than_they_return(store, settings):
    rows = [
        url(f"{n:04}", host=f"h{n % 5}", queue=("pages", "resting")[n % 2], priority=n % 7, found_at=n, due=n)
        for n in range(2000)
    ]
    await store.insert(URLS, rows)
    assert [row async for batch in scan(store, URLS, {"crawl": "c"}, size=300) for row in batch] == rows

    mine = Shard(4, frozenset({0}))
    for where, order in [
        ({"crawl": "c", "queue": "pages", "host": "h2"}, ["-priority", "due"]),
        ({"queue": "resting", "crawl": "c", "due": AtMost(20)}, []),
        ({"queue": "resting", "crawl": "c", "due": AtMost(1500), "slot": mine}, ["due"]),
        ({"crawl": "c", "id": Above("0500")}, ["id"]),
    ]:
        with directly(settings) as database:
            if settings.mongo:
                sort = mongo_store._ordering(order) or None
                plan = database.urls.find(mongo_store._filter(where), sort=sort, limit=10).explain()
                work = plan["executionStats"]
                assert work["nReturned"] == work["totalDocsExamined"] == 10, where
                assert work["totalKeysExamined"] <= 11, where
            else:
                query, values = sql.select(URLS, where, order)
                steps = [step[3] for step in database.execute(f"EXPLAIN QUERY PLAN {query}", [*values, 10])]
                searched = where.keys() - {"slot"} if order != ["id"] else {"id"}
                assert steps[0].startswith("SEARCH urls USING INDEX"), steps
                assert all(name in steps[0].partition("(")[2] for name in searched), steps
                assert not any("TEMP B-TREE" in step for step in steps), steps


async def test_seeds_are_found_by_an_index_that_holds_no_other_url(store, settings):
    await store.insert(URLS, [url(f"{n:03}", seed=n % 100 == 0) for n in range(300)])
    where = {"seed": True, "crawl": "c", "state": "queued"}
    assert [row.id for row in await store.find(URLS, where, order=["id"], limit=9)] == ["000", "100", "200"]
    if settings.mongo:
        with directly(settings) as database:
            work = database.urls.find(mongo_store._filter(where)).explain()["executionStats"]
            assert work["totalDocsExamined"] == 3
            assert database.command("validate", "urls")["keysPerIndex"]["seed_crawl_state_id"] == 3


async def test_shares_divide_the_rows_at_any_number_of_partitions_and_are_found_by_an_index(store, settings):
    slots = {f"{n:03}": slot_of(str(n)) for n in range(480)}
    await store.insert(URLS, [url(key, slot=slot, queue="resting", due=slot) for key, slot in slots.items()])
    due = {"queue": "resting", "crawl": "c", "due": AtMost(2**31)}
    for count in (2, 7, 12, 20, 100):
        for mine in (frozenset({1}), frozenset(range(0, count, 2))):
            rows = await store.find(URLS, {**due, "slot": Shard(count, mine)}, order=["due"], limit=999)
            assert [row.slot for row in rows] == sorted(one for one in slots.values() if one % count in mine)
    if settings.mongo:
        share = {**due, "slot": Shard(12, frozenset({5}))}
        with database_of(settings) as database:
            with examining(database) as examined:
                rows = await store.find(URLS, share, order=["due"], limit=999)
            assert 2 * len(rows) <= examined.total < 2 * len(rows) + 10, examined
            database.urls.update_many({}, {"$unset": {"bucket": ""}})  # As an earlier release writes them.
        assert await store.find(URLS, share, order=["due"], limit=999) == rows


async def test_a_scan_by_a_field_gives_each_row_once_however_many_share_a_value(store):
    marks = [0, 1, 2, 2, 2, 2, 2, 3, 4, 4, 5, 9]
    await store.put(LISTINGS, [ListingRow(f"{-n:03}", 0, dirty=mark) for n, mark in enumerate(marks)])
    rows = [row async for rows in scan_by(store, LISTINGS, "dirty", Between(0, 5), size=3) for row in rows]
    assert [row.dirty for row in rows] == marks[1:-1] and len({row.id for row in rows}) == 10


async def test_the_count_of_listed_images_holds_wherever_its_writer_stops(store):
    old, new = ListingRow("old", 0, live=True), ListingRow("new", 0)
    await store.put(LISTINGS, [old, new, ListingRow("kept", 0, live=True)])
    await inherit_count(store)
    assert await note_turning(store, {0: [old], 1: [new]})
    assert await count_listed(store) == 2
    await store.update(LISTINGS, [Change("new", {"live": True})])
    assert await count_listed(store) == 3
    # The next writer notes again what is left, and a late migration changes nothing.
    assert await note_turning(store, {0: [old], 1: []})
    await inherit_count(store)
    await store.update(LISTINGS, [Change("old", {"live": False})])
    assert await count_listed(store) == 2
    assert await note_turning(store, {0: [], 1: []})
    assert await count_listed(store) == 2
