import time

import pytest

from shapecrawl_search.index import snapshot, writer
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.index.snapshot import BadSnapshot
from shapecrawl_store.tables import LISTINGS, Appearances, ListingRow
from tests.search.test_indexes import comparisons, hash_of, images

__all__ = ["images"]


async def taken(indexes):
    async with indexes.snapshot() as chunks:
        return b"".join([chunk async for chunk in chunks])


async def replica_from(images, data):
    replica = await Indexes.open(images.folder.with_name("replica"), images.store, feed=images.feed)
    await replica.restore(lambda _: (data[at : at + 999] for at in range(0, len(data), 999)))
    return replica


async def test_a_replica_reads_only_what_came_after_its_snapshot(images):
    server = await images.open()
    await images.check(server)
    assert await images.check(await replica_from(images, await taken(server))) == 0
    await images.trace(range(50))
    await images.check(server)
    async with server.snapshot() as chunks:
        # The merge deletes files that are still to be sent.
        await images.trace(range(40, 90))
        await images.drop([1, 2])
        await images.check(server)
        data = b"".join([chunk async for chunk in chunks])
    with comparisons(0):
        assert await images.check(await replica_from(images, data)) == 52


async def test_a_removed_image_does_not_live_on_in_a_replica(images, monkeypatch):
    monkeypatch.setattr(writer, "_LINGER_SECONDS_AN_IMAGE", 100)
    await images.trace(range(20))
    seen = Appearances(words={"alt": "heron zzsecret"})
    await images.store.put(LISTINGS, [ListingRow(hash_of(0), 0, True, seen, time.time())])
    server = await images.open()
    await images.check(server)
    vector = images.listed[hash_of(0)][0].astype("<f4").tobytes()
    assert vector in await taken(server)
    await images.drop([0])
    await images.check(server)
    data = await taken(server)
    assert vector not in data
    replica = await replica_from(images, data)
    # Its words are erased when the sender's are.
    later = time.time() + 2200
    monkeypatch.setattr(time, "time", lambda: later)
    await images.check(replica)
    files = [path for path in images.folder.with_name("replica").rglob("*") if path.is_file()]
    assert b"zzsecret" in data and not any(b"zzsecret" in path.read_bytes() for path in files)


async def test_a_bad_snapshot_is_refused_and_changes_nothing(images):
    await images.trace(range(10))
    server = await images.open()
    await images.check(server)
    data = await taken(server)
    middle = len(data) - 500
    for bad, cause in (
        (b"<html>\n", "not a snapshot"),
        (data[:middle], "ends early"),
        (data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :], "damaged"),
        (data.replace(b'{"format":', b'{"format":9', 1), "another release"),
        (data.replace(snapshot._BOOKKEEPING.encode(), b"../../outside", 1), "no part of the indexes"),
    ):
        with pytest.raises(BadSnapshot, match=cause):
            await replica_from(images, bad)
    folder = images.folder.with_name("replica")
    assert len(list(folder.glob("build-*"))) == 1
    assert await images.check(await Indexes.open(folder, images.store, feed=images.feed)) == 10
