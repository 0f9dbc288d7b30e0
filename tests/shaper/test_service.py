import asyncio
import hashlib
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from shapecrawl_runtime.bus.interface import check_sizes
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_schemas.images import Descriptor, ExtractedShapes, FoundImage, Shape
from shapecrawl_schemas.records import decode, encode
from shapecrawl_schemas.topics import (
    DEAD_LETTERS,
    IMAGES_FOUND,
    JSON_RECORD_BYTES,
    SHAPES_EXTRACTED,
    TOPICS,
    URLS_STATUS,
)
from shapecrawl_schemas.urls import Fetch
from shapecrawl_shaper.job import shape_image
from shapecrawl_shaper.recent import RecentResults
from shapecrawl_shaper.results import failure_record, shapes_record
from shapecrawl_shaper.service import ShaperStage
from shapecrawl_vision.files.thumbnails import THUMBNAIL_SIDE
from shapecrawl_vision.segmentation.outlines import MAX_HOLE_POINTS, MAX_OBJECTS, MAX_POINTS
from shapecrawl_vision.segmentation.regions import MAX_HOLES
from shapecrawl_web.steps import finish
from tests.vision.drawings import ARROW, SIZE, drawn, overlap, saved

PNG = saved(drawn())
CRAWLED = {"url": "http://example.org/arrow.png", "crawl": "signs", "visit": 3}
ADDED = {"url": "file:///pictures/arrow.png"}
SOURCES = pytest.mark.parametrize(("source", "key"), [(CRAWLED, b"example.org"), (ADDED, b"")])


def found(body, **fields):
    claimed = {"format": "gif", "width": 1, "height": 1, "fetch": Fetch(at=5, etag='"a"')}
    return FoundImage(sha256=hashlib.sha256(body).hexdigest(), **claimed | fields)


class Onlooker:
    async def assigned(self, partitions):
        pass


@asynccontextmanager
async def shaper(work_timeout=30):
    """Gives a function that sends an image through the running stage and returns what came out."""
    settings, pool = Settings(), WorkerPool(1, work_timeout)
    bus = MemoryBus(settings)
    crawls = CrawlConfigs(bus)
    results = await bus.subscribe(
        "test", [SHAPES_EXTRACTED.name, URLS_STATUS.name, DEAD_LETTERS.name], Onlooker()
    )
    loop = ServiceLoop(ShaperStage(bus, crawls, settings, pool), bus, settings)
    following, running = asyncio.create_task(crawls.run()), asyncio.create_task(loop.run())

    async def send(image, body):
        await bus.publish([encode(IMAGES_FOUND, image.sha256, image, body)])
        [record] = await results.poll(10, timeout=30)
        return record, decode(TOPICS[record.topic], record)

    try:
        async with asyncio.timeout(10):
            while not loop.ready:
                await asyncio.sleep(0.01)
        yield send
    finally:
        loop.stop()
        await running
        following.cancel()
        await pool.close()


@SOURCES
async def test_a_damaged_image_fails_its_task_and_the_next_is_traced(source, key):
    async with shaper() as send:
        damaged = found(PNG[:200], **source)
        record, status = await send(damaged, PNG[:200])
        assert (record.topic, record.key) == (URLS_STATUS.name, key)
        assert (status.outcome, status.reason, status.retry) == ("failed", "bad_image", False)
        assert (status.reference(), status.fetch) == (damaged.reference(), damaged.fetch)
        assert "truncated" in status.detail

        image = found(PNG, **source, text="An arrow", page="http://example.org/")
        record, shapes = await send(image, PNG)
    assert (record.topic, record.key) == (SHAPES_EXTRACTED.name, key)
    assert (shapes.format, shapes.width, shapes.height) == ("png", *SIZE)
    for name in ("url", "crawl", "visit", "sha256", "fetch", "text", "page"):
        assert getattr(shapes, name) == getattr(image, name)
    assert overlap(shapes.shapes[0].polygon, ARROW) > 0.93
    assert shapes.thumbnail.startswith(b"\xff\xd8")


@SOURCES
async def test_an_image_that_loses_its_worker_fails_its_task(source, key):
    image = found(PNG, **source)
    async with shaper(work_timeout=0.001) as send:
        record, status = await send(image, PNG)
    assert (record.key, status.reference()) == (key, image.reference())
    assert (status.outcome, status.reason) == ("failed", "worker_lost")
    assert "SHAPECRAWL_WORK_TIMEOUT" in status.detail


def test_the_largest_results_fit_their_topics():
    long, far = "\x01" * 2_000_000, (99_999_999.9, 99_999.9)
    fetch = Fetch(at=5, etag=long, last_modified=long, content_type=long, body_hash="ab")
    image = found(PNG, **CRAWLED, text=long, page=long, fetch=fetch)
    shape = Shape(
        polygon=[far] * MAX_POINTS,
        holes=[[far] * MAX_HOLE_POINTS] * MAX_HOLES,
        confidence=1,
        vector=Descriptor(version=1, values=[-0.1234] * 64),
    )
    shapes = ExtractedShapes(
        **dict(image), shapes=[shape] * MAX_OBJECTS, thumbnail=bytes(3 * THUMBNAIL_SIDE**2)
    )
    records = [shapes_record(shapes), failure_record(image, "bad_image", long, 6)]
    check_sizes(records, JSON_RECORD_BYTES)
    kept = decode(SHAPES_EXTRACTED, records[0])
    assert (kept.shapes, kept.fetch.body_hash, kept.fetch.etag) == (shapes.shapes, "ab", None)


def test_the_service_process_loads_no_opencv():
    code = "import sys, shapecrawl_shaper.service; print(*sys.modules)"
    assert not {b"cv2", b"numpy"} & set(subprocess.check_output([sys.executable, "-c", code]).split())


async def test_equal_bytes_are_traced_once_for_each_setting(monkeypatch):
    jobs, run = [], WorkerPool.run
    monkeypatch.setattr(WorkerPool, "run", lambda *args: jobs.append(args) or run(*args))
    other = saved(drawn(), "JPEG")
    first = found(PNG, **CRAWLED, text="An arrow", page="http://example.org/")
    again = found(PNG, **ADDED, path="arrow.png", fetch=Fetch(at=9))
    async with shaper() as send:
        await send(first, other)  # Under a false hash.
        assert (await send(first, PNG))[1].format == "png"
        repeated, _ = await send(again, PNG)
        assert len(jobs) == 2
        _, fast = await send(found(PNG, **ADDED, outlines="fast"), PNG)
        assert (fast.outline_level, len(jobs)) == ("fast", 3)
    afresh = finish(shape_image(again.model_copy(update={"detectors": []}), PNG, "fine"))
    assert (repeated.key, repeated.value, repeated.headers) == (afresh.key, afresh.value, afresh.headers)


async def test_waiting_copies_share_a_result_but_no_failure_and_old_results_go():
    image, calls = found(PNG, **CRAWLED), []
    record = shapes_record(ExtractedShapes(**dict(image)))
    recent = RecentResults(2 * record.size)

    async def trace():
        calls.append(None)
        await asyncio.sleep(0)
        if len(calls) == 1:
            raise WorkerLost
        return record

    lost, *rest = await asyncio.gather(
        *(recent.result(0, image, trace) for _ in "abc"), return_exceptions=True
    )
    assert (type(lost), rest, len(calls)) == (WorkerLost, [record, record], 2)
    for key, expected in ((1, 3), (0, 3), (2, 4), (0, 4), (1, 5)):
        await recent.result(key, image, trace)
        assert len(calls) == expected
