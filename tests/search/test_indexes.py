import asyncio
import contextlib
import hashlib
import itertools
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from prometheus_client import REGISTRY

from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_schemas.records import Record
from shapecrawl_schemas.topics import IMAGES_INDEXED
from shapecrawl_search.index import ann, sync, writer
from shapecrawl_search.index.feeds import ChangeLog, feed_of
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.index.vector_spaces import SPACES
from shapecrawl_search.model.query import Filters
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import IMAGES, LISTINGS, Appearances, ImageRow, ListingRow
from shapecrawl_vision.descriptors import DESCRIPTORS
from shapecrawl_vision.shape_descriptors import vectors

TRIANGLE = [(0, 0), (9, 0), (0, 9)]


def hash_of(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


class Collection:
    """A store, and beside it what a search of that store must find."""

    def __init__(self, store, folder, feed=None, bus=None):
        self.store, self.folder, self.feed, self.bus = store, folder, feed or ChangeLog(store), bus
        self.random = np.random.default_rng(0)
        self.listed = {}

    def vector(self, dimensions=vectors.DIMENSIONS):
        vector = self.random.normal(size=dimensions)
        return vector / np.linalg.norm(vector)

    async def open(self, model=""):
        return await Indexes.open(self.folder, self.store, model, self.feed)

    async def announce(self, hashes):
        if self.bus:
            await self.bus.publish([Record(IMAGES_INDEXED.name, sha256.encode(), None) for sha256 in hashes])

    async def trace(self, numbers, at=None, shapes=3):
        images = []
        for sha256 in map(hash_of, numbers):
            self.listed[sha256] = np.array([self.vector() for _ in range(shapes)])
            described = [Descriptor(version=vectors.VERSION, values=row) for row in self.listed[sha256]]
            outlines = [Shape(polygon=TRIANGLE, confidence=1, vector=vector) for vector in described]
            images.append(ImageRow(sha256, "png", 10, 10, 1, outlines))
        await self.store.put(IMAGES, images)
        seen, at = Appearances(words={"alt": "heron"}), at or time.time()
        await self.store.put(LISTINGS, [ListingRow(image.id, 0, True, seen, at) for image in images])
        await self.announce(image.id for image in images)

    async def drop(self, numbers, at=None):
        hashes, at = list(map(hash_of, numbers)), at or time.time()
        await self.store.put(LISTINGS, [ListingRow(sha256, 0, changed_at=at) for sha256 in hashes])
        await self.announce(hashes)
        self.listed = {sha256: shapes for sha256, shapes in self.listed.items() if sha256 not in hashes}

    def full_scan(self, query, top, among=None):
        scores = {sha256: self.listed[sha256] @ query for sha256 in among or self.listed}
        best = sorted(scores, key=lambda sha256: -scores[sha256].max())[:top]
        return [
            (sha256, scores[sha256].argmax(), pytest.approx(scores[sha256].max(), abs=1e-5))
            for sha256 in best
        ]

    async def check(self, indexes=None):
        """Catches up, compares with the store, and returns how many images had to be read."""
        indexes, read = indexes or await self.open(), [0]
        await indexes.catch_up(lambda done, _: read.append(done))
        for top in (5, 1000):
            query = self.vector()
            assert indexes.nearest("shape", query, top) == self.full_scan(query, top)
        assert indexes.words.matching("heron", Filters(), 10_000).keys() == self.listed.keys()
        return read[-1]

    def files(self):
        paths = [path for path in self.folder.rglob("[!.]*") if path.is_file() and "lock" not in path.name]
        return {path: path.stat().st_mtime_ns for path in paths}


@pytest.fixture
async def images(request, tmp_path):
    settings, bus = Settings(data=tmp_path / "data"), None
    async with contextlib.AsyncExitStack() as held:
        if getattr(request, "param", "") == "mongo":
            env = request.getfixturevalue("cluster_env")
            settings = Settings(**{name.removeprefix("SHAPECRAWL_").lower(): env[name] for name in env})
            bus = await KafkaBus.connect(settings)
            held.push_async_callback(bus.close)
        store = await open_store(settings, write=True)
        held.push_async_callback(store.close)
        feed = feed_of(settings, store)
        held.push_async_callback(feed.close)
        collection = Collection(store, tmp_path / "indexes", feed, bus)
        collection.settings = settings
        yield collection


@contextlib.contextmanager
def comparisons(expected):
    """How often the whole store is read meanwhile."""
    before = REGISTRY.get_sample_value("shapecrawl_search_comparisons_total")
    yield
    assert REGISTRY.get_sample_value("shapecrawl_search_comparisons_total") - before == expected


on_both_stores = pytest.mark.parametrize("images", ["sqlite", "mongo"], indirect=True)


@on_both_stores
async def test_images_arrive_leave_return_and_are_traced_again_under_uneven_clocks(images):
    server = await images.open()
    await images.check(server)
    await images.trace(range(450), at=1000)
    assert await images.check(server) == 450
    for step in range(1, 25):
        numbers = set(images.random.integers(0, 500, 12).tolist())
        change = images.drop if step % 3 == 0 else images.trace
        await change(numbers, at=1000 + 20 * step + images.random.uniform(-50, 50))
        assert await images.check(server if step % 2 else None) == len(numbers)
    assert len(list(images.folder.glob("*/vectors/*"))) <= 4


async def test_a_late_write_is_seen_though_another_image_left_its_stamp(images):
    await images.trace(range(20), at=1000)
    await images.check()
    await images.trace([20], at=1000)
    await images.drop([0], at=1001)
    await images.check()


@on_both_stores
async def test_a_write_that_lands_minutes_late_is_seen(images):
    await images.trace(range(20), at=time.time() - 3600)
    await images.trace(range(30, 40))
    await images.check()
    await images.trace([20, 7], at=time.time() - 600)
    await images.drop([11], at=time.time() - 900)
    with comparisons(0):
        assert await images.check() == 3


async def test_a_clock_far_ahead_hides_nothing(images):
    await images.trace([0], at=time.time() + 86_400)
    await images.check()
    await images.trace([1])
    assert await images.check() == 1


async def test_no_news_writes_nothing_and_a_small_change_leaves_the_rest_alone(images):
    await images.trace(range(100))
    await images.check()
    before = images.files()
    assert await images.check() == 0
    assert images.files() == before
    await images.trace([5])
    assert await images.check() == 1
    assert {item for item in before.items() if "vectors" in item[0].parts} < images.files().items()


@pytest.mark.parametrize("harm", ["delete", "overwrite"])
async def test_damage_to_any_file_leads_to_a_rebuild(images, harm):
    await images.trace(range(10))
    await images.check()
    for number in range(len(images.files())):
        path = sorted(images.files(), key=lambda path: (path.suffix, path.name))[number]
        content = path.read_bytes()
        # Not in place: this process may still have the file mapped.
        path.unlink()
        if harm == "overwrite":
            path.write_bytes(content[:-9] + b"7" * 9)
        assert await images.check() == 10, path
    assert len(list(images.folder.glob("build-*"))) == 1


async def test_a_running_server_outlives_the_deletion_of_its_folder(images):
    await images.trace(range(10))
    server = await images.open()
    await images.check(server)
    shutil.rmtree(images.folder)
    assert len(server.nearest("shape", images.vector(), 20)) == 10
    assert await images.check(server) == 10


async def test_a_query_during_a_rebuild_is_refused_and_not_half_answered(images):
    await images.trace(range(10))
    server = await images.open()
    await images.check(server)
    shutil.rmtree(images.folder)
    for query in (lambda *_: server.nearest("shape", images.vector(), 5), lambda *_: server.words):
        with pytest.raises(Unavailable, match="being rebuilt"):
            await server.catch_up(query)
    await images.check(server)


async def test_vectors_of_another_version_are_not_compared(images, monkeypatch):
    await images.trace(range(10))
    await images.check()
    monkeypatch.setattr(vectors, "VERSION", vectors.VERSION + 1)
    monkeypatch.setitem(SPACES, "shape", replace(SPACES["shape"], version=vectors.VERSION))
    await images.trace([3])
    indexes = await images.open()
    await indexes.catch_up()
    assert [found.sha256 for found in indexes.nearest("shape", images.vector(), 10)] == [hash_of(3)]


async def answers_while_catching_up(images, server):
    builds = list(images.folder.glob("build-*"))
    await server.catch_up(lambda *_: server.nearest("shape", images.vector(), 5))
    assert list(images.folder.glob("build-*")) == builds
    await images.check(server)


async def test_a_first_crawl_s_images_cause_no_rebuild_when_they_get_their_stamps(images):
    await images.store.insert(LISTINGS, [ListingRow(hash_of(number), 0) for number in range(8)])
    server = await images.open()
    await images.check(server)
    await images.trace(range(8))
    await answers_while_catching_up(images, server)


@pytest.mark.parametrize("count", [1, 450])
async def test_a_change_to_every_image_at_once_causes_no_rebuild(images, count):
    await images.trace(range(count), at=1000)
    server = await images.open()
    await images.check(server)
    await images.trace([0], at=2000)
    await images.check(server)
    await images.store.insert(LISTINGS, [ListingRow(hash_of(-1), 0)])
    await images.trace(range(count + 1), at=3000)
    await answers_while_catching_up(images, server)


@pytest.mark.parametrize("seed", range(3))
async def test_writes_between_the_reads_of_a_catch_up_cause_no_rebuild(images, monkeypatch, seed):
    random, clock = np.random.default_rng(seed), itertools.count(1000, 7)

    def after_a_write(read):
        async def reading(*arguments, **options):
            numbers, choice = set(random.integers(0, 6, random.integers(1, 9)).tolist()), random.integers(5)
            if choice == 0:
                await images.store.insert(LISTINGS, [ListingRow(hash_of(number), 0) for number in numbers])
            elif choice < 3:
                await (images.trace, images.drop)[choice - 1](numbers, at=next(clock))
            return await read(*arguments, **options)

        return reading

    server = await images.open()
    builds = list(images.folder.glob("build-*"))
    with monkeypatch.context() as busy:
        for name in ("get", "count", "find"):
            busy.setattr(images.store, name, after_a_write(getattr(images.store, name)))
        for _ in range(8):
            await server.catch_up()
    await images.check(server)
    assert list(images.folder.glob("build-*")) == builds


@pytest.mark.parametrize(
    ("numbers", "at"),
    [(range(101), 9000), (range(99), 9000), (range(100), 10), (range(200, 300), 5000), (range(0), 1)],
)
async def test_another_store_behind_the_folder_is_compared_whole(images, tmp_path, numbers, at):
    await images.trace(range(100), at=5000)
    await images.check()
    other = Collection(await SqliteStore.open(tmp_path / "other", write=True), images.folder)
    await other.trace(numbers, at=at)
    with comparisons(1):
        assert await other.check() == len({*numbers, *range(100)})
        assert await other.check() == 0
    await other.store.close()


KILLED_AT_A_SYNC = """
import asyncio, itertools, os, pathlib, sys
from shapecrawl_search.index import feeds, sync
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_store.backends.sqlite import SqliteStore

async def main(data, folder, fatal):
    calls = itertools.count()
    os.fsync = lambda _: next(calls) == int(fatal) and os._exit(9)
    feeds._BATCH_ROWS = sync.SAVE_EVERY = 10
    store = await SqliteStore.open(pathlib.Path(data), write=False)
    indexes = await Indexes.open(pathlib.Path(folder), store, feed=feeds.ChangeLog(store))
    await indexes.catch_up()

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.parametrize("fatal", [0, 15, 30])
async def test_a_process_that_dies_while_writing_costs_no_result(images, tmp_path, fatal):
    await images.trace(range(30))
    await images.check()
    await images.trace(range(20, 70))
    await images.drop(range(5))
    command = [sys.executable, "-c", KILLED_AT_A_SYNC, tmp_path / "data", images.folder, str(fatal)]
    assert subprocess.run(command).returncode == 9
    await images.check()


async def test_an_interrupted_build_goes_on_where_it_was(images, monkeypatch):
    monkeypatch.setattr(sync, "BATCH_ROWS", 10)
    monkeypatch.setattr(sync, "SAVE_EVERY", 20)
    for start in range(0, 50, 10):
        await images.trace(range(start, start + 10), at=1000 + 100 * start)
    indexes = await images.open()
    building = asyncio.create_task(indexes.catch_up(lambda done, _: done == 30 and building.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await building
    assert await images.check(indexes) == 30


async def test_those_who_share_a_folder_do_the_work_once(images):
    await images.trace(range(50))
    assert sorted(await asyncio.gather(*(images.check() for _ in range(3)))) == [0, 0, 50]


async def test_a_clustered_index_keeps_its_recall_and_is_exact_among_chosen_images(images, monkeypatch):
    monkeypatch.setattr(ann, "SCANNED_WHOLE_BELOW", 1000)
    monkeypatch.setattr(sync, "SAVE_EVERY", 200)
    await images.trace(range(600), shapes=8)
    indexes = await images.open()
    await indexes.catch_up()
    query = images.vector()
    exact = images.full_scan(query, 600)
    assert sum(found in exact[:100] for found in indexes.nearest("shape", query, 100)) >= 95
    assert len(indexes.nearest("shape", query, 1000)) == 600
    farthest = [sha256 for sha256, *_ in exact[-30:]]
    assert indexes.nearest("shape", query, 10, [*farthest, hash_of(-1)]) == exact[-30:-20]
    assert indexes.nearest("shape", query, 10, []) == []


@pytest.mark.parametrize("name", DESCRIPTORS)
async def test_each_look_is_a_space_and_a_malformed_vector_costs_only_itself(images, name):
    await images.trace(range(3))
    look = DESCRIPTORS[name]
    vector = images.vector(look.dimensions)
    for number, values in enumerate([vector, -vector, vector[:-1]]):
        descriptors = {name: Descriptor(version=look.version, values=values)}
        await images.store.put(IMAGES, [ImageRow(hash_of(number), "png", 9, 9, 1, descriptors=descriptors)])
    indexes = await images.open()
    await indexes.catch_up()
    assert indexes.nearest(name, vector, 5) == [
        (hash_of(0), 0, pytest.approx(1, abs=1e-5)),
        (hash_of(1), 0, pytest.approx(-1, abs=1e-5)),
    ]
    with pytest.raises(ValueError, match=f"{look.dimensions} finite numbers"):
        indexes.nearest(name, vector[:-1], 5)


async def test_a_folder_that_cannot_be_made_is_named(images):
    images.folder.write_text("in the way")
    with pytest.raises(Unavailable, match=str(images.folder)):
        await images.open()


@pytest.mark.parametrize("still_listed", [False, True])
async def test_deleted_words_leave_the_files(images, monkeypatch, still_listed):
    def on_disk():
        return any(b"zzsecret" in path.read_bytes() for path in images.folder.rglob("*") if path.is_file())

    monkeypatch.setattr(writer, "_LINGER_SECONDS_AN_IMAGE", 1)
    await images.trace(range(40), at=time.time() - 5)
    seen = Appearances(words={"alt": "heron zzsecret"})
    await images.store.put(LISTINGS, [ListingRow(hash_of(0), 0, True, seen, time.time() - 5)])
    server = await images.open()
    await images.check(server)
    await (images.trace if still_listed else images.drop)([0])
    await images.check(server)
    assert on_disk() and not server.words.search("zzsecret", Filters(), 1)
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert await images.check(server) == 0
    assert not on_disk()
    files = images.files()
    assert await images.check() == 0 and images.files() == files


async def test_a_folder_of_the_first_format_is_rebuilt(images, monkeypatch):
    await images.trace(range(5))
    with monkeypatch.context() as released:
        released.setattr("shapecrawl_search.index.indexes.FORMAT", 1)
        await images.check()
    assert await images.check() == 5
    assert len(list(images.folder.glob("build-*"))) == 1
