"""What can happen to the feed and to the store behind the indexes' back."""

import asyncio
import contextlib
import sqlite3

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewPartitions, NewTopic, RecordsToDelete

from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.bus.kafka.clients import start_admin
from shapecrawl_schemas.topics import IMAGES_INDEXED
from shapecrawl_store.backends import sql
from shapecrawl_store.backends.sqlite import DATABASE_FILE, SqliteStore
from shapecrawl_store.tables import LISTINGS
from shapecrawl_store.tables.changes import CHANGES
from tests.search.test_indexes import Collection, comparisons, hash_of, images

__all__ = ["images"]

in_a_cluster = pytest.mark.parametrize("images", ["mongo"], indirect=True)


@pytest.fixture
async def admin(images):
    admin = await start_admin(images.settings)
    yield admin
    await admin.close()


async def until(holds):
    async with asyncio.timeout(60):
        while not await holds():
            await asyncio.sleep(0.2)


async def reconnect(images):
    """A producer learns of new partitions only after minutes."""
    await images.bus.close()
    images.bus = await KafkaBus.connect(images.settings)


@in_a_cluster
async def test_partitions_are_added_records_are_lost_and_the_topic_is_made_again(images, admin):
    topic = images.settings.prefix + IMAGES_INDEXED.name
    # Newer than all that follows, so that only the feed can tell of the rest.
    await images.trace(range(100, 110), at=9000)
    await images.trace(range(40), at=1000)
    server = await images.open()
    await images.check(server)

    async def has_partitions(count):
        found = await admin.describe_topics()
        leaders = [part["leader"] for one in found if one["topic"] == topic for part in one["partitions"]]
        return len(leaders) == count and -1 not in leaders

    async def make_again(partitions):
        await admin.delete_topics([topic])
        await until(lambda: has_partitions(0))
        await admin.create_topics([NewTopic(topic, partitions, 1)])
        await until(lambda: has_partitions(partitions))
        await reconnect(images)

    try:
        await admin.create_partitions({topic: NewPartitions(6)})
        await until(lambda: has_partitions(6))
        await reconnect(images)
        await images.trace(range(30, 70), at=1001)
        with comparisons(0):
            assert await images.check(server) == 40
        assert (await images.feed.end()).offsets[5]

        await images.drop([1], at=1002)
        await make_again(6)
        # Past the old offsets, so that only the topic's id tells.
        await images.announce([hash_of(number) for number in range(200, 900)])
        with comparisons(1):
            assert await images.check(server) == 1
            await images.drop([2], at=1003)
            assert await images.check(server) == 1

        await images.drop([3], at=1004)
        ends = (await images.feed.end()).offsets
        await admin.delete_records({TopicPartition(topic, n): RecordsToDelete(at) for n, at in ends.items()})
        with comparisons(1):
            assert await images.check(server) == 1
            await images.drop([4], at=1005)
            assert await images.check(server) == 1
    finally:
        await images.bus.close()


@in_a_cluster
async def test_a_tombstone_that_compaction_has_dropped_is_not_missed(images, admin):
    topic = images.settings.prefix + IMAGES_INDEXED.name
    await admin.delete_topics([topic])

    async def is_made():
        eager = {"segment.ms": "1", "delete.retention.ms": "0", "min.cleanable.dirty.ratio": "0"}
        made = await admin.create_topics(
            [NewTopic(topic, 1, 1, topic_configs={"cleanup.policy": "compact", **eager})]
        )
        return not made.topic_errors[0][1]

    await until(is_made)
    await reconnect(images)
    try:
        await images.trace(range(100, 110), at=9000)
        await images.trace(range(10), at=1000)
        await images.check()
        await images.drop([3], at=1001)
        others = iter(range(200, 900))

        async def is_dropped():
            await images.announce([hash_of(next(others))])
            return hash_of(3).encode() not in [one.key async for one in images.bus.kept(IMAGES_INDEXED.name)]

        await until(is_dropped)
        with comparisons(1):
            assert await images.check() == 1
    finally:
        await images.bus.close()


@in_a_cluster
async def test_a_database_is_restored_while_the_topic_goes_on(images):
    await images.trace(range(100, 110), at=9000)
    await images.trace(range(60), at=1000)
    backup, listed = await images.store.find(LISTINGS, {}, limit=100), dict(images.listed)
    await images.drop([5], at=1001)
    await images.trace([60], at=1001)
    server = await images.open()
    await images.check(server)
    await images.trace([61], at=1002)
    await images.check(server)

    await images.store.delete(LISTINGS, {})
    await images.store.put(LISTINGS, backup)
    images.listed = dict(listed)
    with comparisons(1):
        assert await images.check(server) == 3
        assert await images.check(server) == 0

    # A catch-up in the middle of the restore.
    await images.store.delete(LISTINGS, {})
    images.listed = {}
    await images.check(server)
    await images.store.put(LISTINGS, backup)
    images.listed = listed
    assert await images.check(server) == 70


async def test_a_data_folder_is_restored_and_then_goes_another_way(images, tmp_path):
    await images.trace(range(100, 110), at=9000)
    await images.trace(range(60), at=1000)
    (tmp_path / "backup").mkdir()
    with (
        contextlib.closing(sqlite3.connect(tmp_path / "data" / DATABASE_FILE)) as original,
        contextlib.closing(sqlite3.connect(tmp_path / "backup" / DATABASE_FILE)) as copy,
    ):
        original.backup(copy)
    restored = Collection(await SqliteStore.open(tmp_path / "backup", write=True), images.folder)
    restored.listed = dict(images.listed)
    await images.drop([5], at=1001)
    await images.check()
    # The same number of changes, and the witnesses all fit.
    await restored.drop([6], at=1001)
    await restored.drop([5], at=1001)
    with comparisons(1):
        assert await restored.check() == 1
    await restored.store.close()


async def test_the_log_is_bounded_and_a_reader_that_it_has_left_behind_misses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(sql, "KEPT_CHANGES", 10)
    images = Collection(await SqliteStore.open(tmp_path / "data", write=True), tmp_path / "indexes")
    await images.check()
    for numbers in (range(30), range(30, 60)):
        await images.trace(numbers)
        with comparisons(1):
            assert await images.check() == 30
    assert await images.store.count(CHANGES, {}) == {(): 10}
    await images.store.close()
