"""What services may expect of a bus. Every test runs in memory and on Kafka."""

import asyncio
import contextlib
import random

import pytest

from shapecrawl_runtime.bus.interface import RecordTooLarge
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.pages import RawPage
from shapecrawl_schemas.records import Record, decode, encode
from shapecrawl_schemas.topics import (
    CRAWLS_CONFIG,
    DEAD_LETTERS,
    IMAGES_INDEXED,
    MAX_BODY_BYTES,
    PAGES_RAW,
    URLS_STATUS,
    URLS_TODO,
)
from shapecrawl_schemas.urls import Fetch
from tests.runtime.doubles import (
    Noting,
    Partitions,
    committed,
    running,
    settings_from,
    take,
    task,
    until,
    until_committed,
)

TODO = URLS_TODO.name


@pytest.fixture(params=["memory", "kafka"])
def settings(request):
    if request.param == "memory":
        return Settings()
    return settings_from(request.getfixturevalue("cluster_env"), partitions=3)


@pytest.fixture
async def bus(settings):
    bus = await KafkaBus.connect(settings) if settings.clustered else MemoryBus(settings)
    yield bus
    await bus.close()


@pytest.fixture
async def subscribe(bus):
    async with contextlib.AsyncExitStack() as stack:

        async def subscribe(*topics, group="readers", listener=None):
            subscription = await bus.subscribe(group, topics, listener or Partitions())
            stack.push_async_callback(subscription.close)
            return subscription

        yield subscribe


def contents(records):
    return [(record.topic, record.key, record.value, dict(record.headers)) for record in records]


def config(name, revision):
    return encode(CRAWLS_CONFIG, name, CrawlConfig(name=name, revision=revision))


async def test_each_group_gets_each_key_in_order_on_the_partition_that_owns_it(bus, subscribe):
    listener = Partitions()
    groups = [await subscribe(TODO, listener=listener), await subscribe(TODO, group="others")]
    hosts = ["a.test", "b.test", "c.test", "bücher.test", "127.0.0.9"]
    sent = [task(number, host) for number in range(8) for host in hosts]
    await bus.publish([])
    await bus.publish([*sent, Record(URLS_STATUS.name, b"a.test", b"for nobody")])

    count = await bus.partitions(TODO)
    await until(lambda: listener.held)
    assert listener.held == {(TODO, number) for number in range(count)}
    for group in groups:
        got = await take(group, len(sent))
        for host in hosts:
            of_host = [record for record in got if record.key == host.encode()]
            assert contents(of_host) == contents(record for record in sent if record.key == host.encode())
            assert {record.partition for record in of_host} == {Shard(count, frozenset()).partition_of(host)}
        assert await group.poll(10, 0.05) == []


async def test_offsets_tell_how_far_a_group_is_behind(bus, subscribe):
    subscription = await subscribe(TODO)
    assert await subscription.commit({})
    await bus.publish([task(number) for number in range(5)])
    first = await take(subscription, 2)
    place = TODO, first[0].partition
    assert [record.offset for record in first] == [0, 1]

    ends = await bus.end_offsets([TODO])
    nothing = dict.fromkeys(ends, 0)
    assert ends == nothing | {place: 5}
    assert await bus.committed("readers", [TODO]) == await bus.committed("unknown", [TODO]) == nothing
    assert await subscription.commit({place: 2})
    assert await subscription.commit({})
    assert await bus.committed("readers", [TODO]) == nothing | {place: 2}


async def test_the_largest_body_passes_and_a_larger_record_refuses_its_whole_batch(bus, subscribe):
    subscription = await subscribe(PAGES_RAW.name, TODO)
    page = RawPage(url="http://a.test/", fetch=Fetch(at=1))
    for oversized in (encode(PAGES_RAW, "k", page, bytes(16 * 2**20)), Record(TODO, b"k", bytes(2**20))):
        with pytest.raises(RecordTooLarge, match=oversized.topic):
            await bus.publish([task(1), oversized])

    body = random.Random(1).randbytes(MAX_BODY_BYTES)
    await bus.publish([encode(PAGES_RAW, "k", page, body), Record(TODO, b"k", bytes(2**20 - 1025))])
    got = {record.topic: record for record in await take(subscription, 2)}
    assert got[PAGES_RAW.name].value == body
    assert decode(PAGES_RAW, got[PAGES_RAW.name]) == page
    assert len(got[TODO].value) == 2**20 - 1025


async def test_following_gives_what_is_held_then_each_change(bus):
    await bus.publish([config("a", 1), config("b", 1)])
    async with contextlib.aclosing(bus.follow(CRAWLS_CONFIG.name)) as changes:
        assert contents(await anext(changes)) == contents([config("a", 1), config("b", 1)])
        await bus.publish([config("a", 2)])
        assert contents(await anext(changes)) == contents([config("a", 2)])
    async with contextlib.aclosing(bus.follow(IMAGES_INDEXED.name)) as changes:
        assert await anext(changes) == []
        await bus.publish([Record(IMAGES_INDEXED.name, b"left", None)])
        assert contents(await anext(changes)) == [(IMAGES_INDEXED.name, b"left", None, {})]


async def test_a_reader_waits_for_the_revision_that_an_event_names(bus):
    await bus.publish([config("a", 2), Record(CRAWLS_CONFIG.name, b"junk", b"junk")])
    crawls = CrawlConfigs(bus)
    following = asyncio.create_task(crawls.run())
    assert (await crawls.at_revision("unconfigured", 0)).revision == 0
    waiting = asyncio.create_task(crawls.at_revision("a", 3))
    await bus.publish([config("other", 1)])
    await crawls.at_revision("other", 1)
    assert not waiting.done()
    await bus.publish([config("a", 3), config("a", 1), config("b", 1)])
    assert (await waiting).revision == 3
    await crawls.at_revision("b", 1)
    assert crawls.current("a").revision == 3
    following.cancel()
    await asyncio.wait([following])


async def test_a_commit_never_passes_a_record_that_is_still_in_hand(bus, settings):
    release = asyncio.Event()

    async def hold_the_third(number):
        if number == 2:
            await release.wait()

    stage = Noting(hold_the_third, concurrency=4)
    async with running(stage, bus, settings) as loop:
        await bus.publish([task(number) for number in range(6)])
        await until(lambda: len(stage.finished) == 5)
        await until_committed(bus, 2)
        # One whole commit that begins after the later records are done.
        await loop._commit()
        assert await committed(bus) == 2
        release.set()
        await until_committed(bus, 6)


async def test_a_stop_finishes_and_commits_what_was_taken_and_takes_no_more(bus, settings):
    release = asyncio.Event()
    stage = Noting(lambda _: release.wait(), concurrency=2)
    async with running(stage, bus, settings) as loop:
        await bus.publish([task(number) for number in range(5)])
        await until(lambda: len(stage.started) == 2)
        loop.stop()
        await until(lambda: stage.revocations)
        assert not loop.ready
        release.set()
    assert stage.started == stage.finished == [0, 1]
    assert (await committed(bus), stage.revocations, stage.closed) == (2, 1, True)


async def test_an_unreadable_record_is_kept_as_a_dead_letter_and_fails_its_task(bus, settings, subscribe):
    outcomes = await subscribe(DEAD_LETTERS.name, URLS_STATUS.name)
    broken = task(7)
    broken.value = b'{"url": \xff'
    stage = Noting()
    async with running(stage, bus, settings):
        await bus.publish([broken, Record(TODO, None, b""), task(8)])
        await until_committed(bus, 3)
    assert stage.finished == [8]

    got = {(record.topic, record.key): record for record in await take(outcomes, 3)}
    kept = got[DEAD_LETTERS.name, b"a.test"]
    letter: DeadLetter = decode(DEAD_LETTERS, kept)
    assert kept.value == broken.value
    assert (letter.topic, letter.service, letter.reason) == (TODO, "noting", "bad_record")
    assert letter.headers == {name: value.decode() for name, value in broken.headers.items()}
    assert decode(DEAD_LETTERS, got[DEAD_LETTERS.name, None]).detail == "the record has no value"
    failure = decode(URLS_STATUS, got[URLS_STATUS.name, b"a.test"])
    assert (failure.url, failure.visit, failure.outcome) == ("http://a.test/7", 7, "failed")
