"""A store of format 1 migrates whole, wherever the migration is interrupted and whoever starts it."""

import asyncio
import contextlib
import itertools
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from filelock import FileLock

from shapecrawl.actions.doctor import check_folder, check_mongo
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_store import factory, interface
from shapecrawl_store.backends.mongo import MongoStore
from shapecrawl_store.backends.mongo_buckets import indexes_of
from shapecrawl_store.backends.sqlite import DATABASE_FILE, SqliteStore, format_of
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Change, StoreRefused
from shapecrawl_store.migrations import steps
from shapecrawl_store.migrations.runner import MIGRATIONS, NotMigrated, pending_steps
from shapecrawl_store.tables import (
    ARRIVALS,
    LISTINGS,
    RECHECKS,
    SIGHTINGS,
    TABLES,
    URLS,
    UrlRow,
    facet_of,
)
from tests.contracts.stores import directly, restore

FORMAT_1 = Path(__file__).with_name("format-1")
(OWL,) = FORMAT_1.glob("images/*/*")
OWL_URL, OWL_SIGHTING = "8e69a9be71aa31f597a4b1a1", "a1bff5356045ca35e6ab3e7f"
UNSHOWN = ["0unshown", "zunshown"]
UNOWNED = ["1" * 64, "f" * 64]
WRITES = ("insert", "update", "fill_defaults", "drop_index")


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(steps, "BATCH", 2)


def copy_row(settings, table, row_id, new_ids):
    with directly(settings) as database:
        if settings.mongo:
            row = database[table].find_one({"_id": row_id})
            database[table].insert_many([row | {"_id": new} for new in new_ids])
        else:
            _, *row = database.execute(f"SELECT * FROM {table} WHERE id = ?", [row_id]).fetchone()
            statement = f"INSERT INTO {table} VALUES (?{', ?' * len(row)})"
            database.executemany(statement, [[new, *row] for new in new_ids])
            database.commit()


def make_old_store(settings):
    """The released dump, with more rows, image URLs that no page shows, and files without an image."""
    restore(FORMAT_1, settings)
    copy_row(settings, "urls", OWL_URL, UNSHOWN)
    copy_row(settings, "sightings", OWL_SIGHTING, ["s1", "s2"])
    copy_row(settings, "listings", OWL.name, ["l1", "l2"])
    if settings.mongo:
        copy_row(settings, "originals.files", OWL.name, UNOWNED[:1])
        with directly(settings) as database:
            database["originals.chunks"].insert_one({"files_id": UNOWNED[1], "n": 0, "data": b"x"})
            database.sightings.create_index([("resolution", 1), ("_id", 1)])
    else:
        for name in (UNOWNED[0], f"{UNOWNED[1]}.part"):
            (settings.data / "images" / name[:2]).mkdir()
            (settings.data / "images" / name[:2] / name).write_bytes(b"x")


def raw_rows(settings):
    found = {}
    with directly(settings) as database:
        if settings.mongo:
            for table in TABLES:
                found |= {(table.name, row["_id"]): row for row in database[table.name].find()}
        else:
            for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                cursor = database.execute(f"SELECT * FROM {name}")
                columns = [column[0] for column in cursor.description]
                found |= {(name, row[0]): dict(zip(columns, row, strict=True)) for row in cursor}
    return found


def indexed_fields(settings, table):
    with directly(settings) as database:
        if settings.mongo:
            keys = [index["key"] for index in database[table.name].index_information().values()]
            found = [[name.lstrip("_") for name, _ in key] for key in keys]
        else:
            names = [index[1] for index in database.execute(f"PRAGMA index_list({table.name})")]
            found = [[key[2] for key in database.execute(f"PRAGMA index_info({name})")] for name in names]
    return {tuple(fields) for fields in found} - {("id",)}


def stored_format(settings):
    if not settings.mongo:
        return format_of(settings.data / DATABASE_FILE)
    with directly(settings) as database:
        return database.meta.find_one()["version"]


async def assert_whole(store, settings, before):
    after = raw_rows(settings)
    for key, row in before.items():
        assert all(
            after[key][name] == value for name, value in row.items() if name not in ("dirty", "announced")
        ), key
    for table in TABLES:
        rows = [row for (name, _), row in after.items() if name == table.name]
        required = table.types.keys() - table.optional - {"id"}
        assert [name for row in rows for name in required if row.get(name) is None] == [], table.name
    assert await pending_steps(store) == []
    assert await store.count(URLS, {"unshown": False}) == await store.count(URLS, {})
    assert {row.facet == facet_of(row) for row in await store.find(SIGHTINGS, {}, limit=99)} == {True}
    assert {row.dirty > 0 for row in await store.find(LISTINGS, {}, limit=99)} == {True}
    rechecks = await store.find(RECHECKS, {}, order=["id"], limit=99)
    assert [(row.source, row.slot) for row in rechecks] == [(one, slot_of("127.0.0.1")) for one in UNSHOWN]
    arrivals = await store.find(ARRIVALS, {}, order=["id"], limit=99)
    assert [(row.sha256, row.slot) for row in arrivals] == [(one, slot_of(one)) for one in UNOWNED]
    for row in arrivals:
        assert row.check_at > time.time() + 3000 if settings.mongo else row.check_at == 0
    assert await store.blobs.get(OWL.name) == OWL.read_bytes()


async def finish_and_check(settings, before):
    store = await open_store(settings, write=True)
    try:
        await assert_whole(store, settings, before)
    finally:
        await store.close()


def before_each_write(patch, action):
    def preceded(write):
        async def call(store, *args):
            await action(write.__name__, *args)
            return await write(store, *args)

        return call

    for kind, name in itertools.product((SqliteStore, MongoStore), WRITES):
        patch.setattr(kind, name, preceded(getattr(kind, name)))


async def test_the_indexes_end_as_declared_and_an_operators_own_stays(settings):
    make_old_store(settings)
    with directly(settings) as database:
        if settings.mongo:
            database.urls.create_index("etag")
        else:
            database.execute("CREATE INDEX own ON urls (etag)")
    await finish_and_check(settings, raw_rows(settings))
    for table in TABLES:
        indexes = indexes_of(table) if settings.mongo else table.all_indexes
        declared = {tuple(name.lstrip("-") for name in index) for index in indexes}
        assert indexed_fields(settings, table) == declared | ({("etag",)} if table is URLS else set())


async def test_waiting_urls_keep_their_order_and_those_sent_ahead_get_their_own_queue(settings):
    store = await open_store(settings, write=True)
    waiting = [
        UrlRow("revisit", "c", "", "", 0, queue="revisits", priority=-70, due=600, found_at=1),
        UrlRow("example", "c", "", "", 0, queue="images", ahead=True, found_at=2),
        UrlRow("page", "c", "", "", 0, queue="pages", priority=-3, due=600, found_at=3),
    ]
    await store.insert(URLS, waiting)
    for _ in range(2):
        async for _ in steps.order_queues_by_due(store, ""):
            pass
    rows = await store.find(URLS, {}, order=["found_at"], limit=9)
    await store.close()
    expected = [("revisits", 0, 70), ("ahead", 0, 2), ("pages", -3, 3)]
    assert [(row.queue, row.priority, row.due) for row in rows] == expected


async def test_a_kill_before_every_write_loses_nothing_and_repeats_one_batch(settings, monkeypatch):
    make_old_store(settings)
    before, tries = raw_rows(settings), Counter()

    async def kill_at_first(name, table, items):
        if table is MIGRATIONS:
            write = (name, table.name, repr(items))
        else:
            write = (name, table.name, *(getattr(item, "id", item) for item in items))
        tries[write] += 1
        if tries[write] == 1:
            raise Killed

    before_each_write(monkeypatch, kill_at_first)
    for _ in range(100):
        with contextlib.suppress(Killed):
            await finish_and_check(settings, before)
            break
        # Which is what makes the earlier release refuse it.
        assert stored_format(settings) == interface.FORMAT_VERSION
    else:
        pytest.fail("the migration does not end")
    batches = [times for write, times in tries.items() if write[1] != MIGRATIONS.name and write[2:]]
    # Each is killed, then made but not recorded, and then made again.
    assert len(batches) > 15
    assert set(batches) <= {2, 3}


async def test_a_new_store_is_made_without_a_word_of_migrating(settings, monkeypatch):
    said = []
    monkeypatch.setattr("shapecrawl_store.migrations.runner.log_progress", lambda **what: said.append(what))
    await (await open_store(settings, write=True)).close()
    assert not said


_KILLS_ITSELF = """
import asyncio, os, signal, sys
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.migrations import steps
from shapecrawl_store.factory import open_store

def facet_of(row, real=steps.facet_of):
    if row.id == "s2":
        os.kill(os.getpid(), signal.SIGKILL)
    return real(row)

steps.BATCH, steps.facet_of = 2, facet_of
data, kafka, mongo, database = sys.argv[1:]
settings = Settings(data=data, kafka=kafka or None, mongo=mongo or None, database=database)
asyncio.run(open_store(settings, write=True))
"""


async def test_a_real_kill_leaves_a_store_that_is_not_read_until_it_is_finished(settings):
    make_old_store(settings)
    before = raw_rows(settings)
    mongo = settings.mongo.get_secret_value() if settings.mongo else ""
    arguments = [str(settings.data), settings.kafka or "", mongo, settings.database]
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-c", _KILLS_ITSELF, *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output, _ = await child.communicate()
    assert child.returncode == -signal.SIGKILL, output
    assert b"migrating the store" in output
    facets = [row["facet"] for (table, _), row in raw_rows(settings).items() if table == "sightings"]
    assert sorted(map(bool, facets)) == [False, True, True]
    with pytest.raises(NotMigrated, match="shapecrawl setup"):
        await (open_store(settings, write=False) if mongo else SqliteStore.open(settings.data, write=False))
    await finish_and_check(settings, before)


@pytest.mark.parametrize("settings", ["mongo"], indirect=True)
class TestInACluster:
    async def test_several_indexers_may_start_at_once(self, settings):
        make_old_store(settings)
        before = raw_rows(settings)
        await asyncio.gather(*(finish_and_check(settings, before) for _ in range(4)))

    @pytest.mark.parametrize("stalled_at", [("fill_defaults", "urls"), ("update", "sightings")])
    async def test_a_slow_indexer_undoes_no_work_of_a_quick_one(self, settings, monkeypatch, stalled_at):
        make_old_store(settings)
        stalls = [stalled_at]

        async def overtake(name, table, *_):
            if (name, table.name) in stalls:
                stalls.clear()
                quick = await open_store(settings, write=True)
                await quick.update(URLS, [Change(UNSHOWN[0], {"unshown": True})])
                await quick.update(SIGHTINGS, [Change(OWL_SIGHTING, {"facet": "newer"})])
                await quick.delete(RECHECKS, {})
                await quick.close()

        before_each_write(monkeypatch, overtake)
        slow = await open_store(settings, write=True)
        assert await slow.count(URLS, {"unshown": True}) == {(): 1}
        assert await slow.count(SIGHTINGS, {"facet": "newer"}) == {(): 1}
        assert await slow.count(RECHECKS, {}) == {}
        await slow.close()

    async def test_what_an_old_indexer_writes_after_setup_is_migrated_by_the_new_one(self, settings):
        make_old_store(settings)
        before = raw_rows(settings)
        await (await open_store(settings, write=True, ahead=True)).close()
        with directly(settings) as database:
            database.rechecks.delete_many({})
            for (table, row_id), row in before.items():
                database[table].replace_one({"_id": row_id}, row)
        await (await open_store(settings, write=True, ahead=True)).close()
        await (await open_store(settings, write=False)).close()
        await finish_and_check(settings, before)
        finished = raw_rows(settings)
        await (await open_store(settings, write=True)).close()
        assert raw_rows(settings) == finished

    async def test_a_reader_takes_a_new_database_and_says_what_an_old_one_needs(self, settings):
        await (await open_store(settings, write=False)).close()
        make_old_store(settings)
        with pytest.raises(NotMigrated, match="Run `shapecrawl setup`"):
            await open_store(settings, write=False)
        findings = await check_mongo(settings.mongo.get_secret_value(), settings.database, write=True)
        assert "shapecrawl setup" in str(findings[-1])
        assert stored_format(settings) == 1


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
class TestInAFolder:
    async def test_readers_migrate_it_and_leave_the_lock_free(self, settings):
        make_old_store(settings)
        before = raw_rows(settings)
        assert "earlier release" in str((await check_folder(settings.data))[-1])
        assert stored_format(settings) == 1
        readers = await asyncio.gather(*(open_store(settings, write=False) for _ in range(3)))
        await finish_and_check(settings, before)
        for reader in readers:
            await assert_whole(reader, settings, before)
            await reader.close()

    async def test_a_reader_leaves_it_alone_while_the_earlier_release_writes(self, settings, monkeypatch):
        monkeypatch.setattr(factory, "_MARKING_SECONDS", 0)
        make_old_store(settings)
        with FileLock(settings.data / "writer.lock"), pytest.raises(NotMigrated, match="Stop it or wait"):
            await open_store(settings, write=False)
        assert stored_format(settings) == 1

    async def test_a_reader_that_cannot_write_says_so(self, settings):
        make_old_store(settings)
        (settings.data / "writer.lock").mkdir()  # Unlike a file's mode, this also stops root.
        with pytest.raises(StoreRefused, match=r"migrating it needs write access.*permissions"):
            await open_store(settings, write=False)
