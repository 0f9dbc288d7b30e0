"""What only Kafka has: topics, groups of several members, and a broker that may refuse or be away."""

import asyncio
import contextlib
import itertools

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.consumer import fetcher

from scripts.servers import free_ports
from shapecrawl_runtime.bus.interface import RecordTooLarge
from shapecrawl_runtime.bus.kafka.aiokafka_patches import IDLE_WAIT_MS, SHORT_WAIT_MS
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.records import Record, decode
from shapecrawl_schemas.topics import DEAD_LETTERS, MAX_BODY_BYTES, PAGES_RAW, TOPICS, URLS_TODO
from tests.runtime.doubles import (
    Noting,
    Partitions,
    running,
    settings_from,
    take,
    task,
    until,
    until_committed,
)


@pytest.fixture
def settings(cluster_env):
    return settings_from(cluster_env, session_timeout=6)


@pytest.fixture
async def admin(kafka):
    admin = AIOKafkaAdminClient(bootstrap_servers=kafka)
    await admin.start()
    yield admin
    await admin.close()


@contextlib.asynccontextmanager
async def connected(settings):
    bus = await KafkaBus.connect(settings)
    try:
        yield bus
    finally:
        await bus.close()


async def first_of(bus, topic):
    subscription = await bus.subscribe("reader", [topic.name], Partitions())
    try:
        return (await take(subscription, 1))[0]
    finally:
        await subscription.close()


async def test_a_fetch_waits_long_only_if_it_leaves_no_partition_out(settings, monkeypatch):
    waits, request = set(), fetcher.FetchRequest

    def noting(wait, *others, **options):
        waits.add((sum(len(partitions) for _, partitions in others[-1]), wait))
        return request(wait, *others, **options)

    monkeypatch.setattr(fetcher, "FetchRequest", noting)
    async with connected(settings) as bus:
        subscription = await bus.subscribe("reader", [URLS_TODO.name], Partitions())
        await bus.publish([Record(URLS_TODO.name, b"one key", b"x")] * 2)
        await take(subscription, 1)
        await until(lambda: (settings.partitions - 1, SHORT_WAIT_MS) in waits)
        await take(subscription, 1)
        await until(lambda: (settings.partitions, IDLE_WAIT_MS) in waits)
        await subscription.close()
    assert {partitions for partitions, wait in waits if wait == IDLE_WAIT_MS} == {settings.partitions}


async def test_topics_are_created_from_the_table_even_by_two_at_once(cluster_env, admin):
    settings = settings_from(cluster_env, partitions=2, retention_hours=1.5, max_record_bytes=2**22)
    for bus in await asyncio.gather(KafkaBus.connect(settings), KafkaBus.connect(settings)):
        await bus.close()

    partitions = {
        found["topic"].removeprefix(settings.prefix): len(found["partitions"])
        for found in await admin.describe_topics()
        if found["topic"].startswith(settings.prefix)
    }
    assert partitions == dict.fromkeys(TOPICS, 2) | {"crawls.config": 1, "dead.letters": 1}
    [described] = await admin.describe_configs(
        [ConfigResource(ConfigResourceType.TOPIC, settings.prefix + name) for name in TOPICS]
    )
    assert len(described.resources) == len(TOPICS)
    for *_, full_name, entries in described.resources:
        name, config = full_name.removeprefix(settings.prefix), {entry[0]: entry[1] for entry in entries}
        compacted = name in ("crawls.config", "images.indexed")
        assert config["cleanup.policy"] == ("compact" if compacted else "delete")
        assert compacted or config["retention.ms"] == ("-1" if name == "index.commands" else "5400000")
        assert config["segment.ms"] == ("21600000" if compacted or name == "index.commands" else "5400000")
        large = TOPICS[name].carries_body
        assert int(config["max.message.bytes"]) == (2**22 if large else 2**20)
        assert config["compression.type"] == ("gzip" if name == "pages.raw" else "uncompressed")

    async with connected(settings_from(cluster_env, partitions=5)) as bus:
        assert await bus.partitions("urls.todo") == 2


async def test_settings_that_the_broker_cannot_meet_are_named(cluster_env, settings, admin):
    with pytest.raises(ShapecrawlError, match=r"would not create the topic .*replication factor"):
        await KafkaBus.connect(settings_from(cluster_env, replication=99))

    async with connected(settings_from(cluster_env, session_timeout=86_400)) as bus:
        with pytest.raises(ShapecrawlError, match="SHAPECRAWL_SESSION_TIMEOUT") as caught:
            await bus.subscribe("readers", [URLS_TODO.name], Partitions())
        assert not isinstance(caught.value, Unavailable)


@pytest.mark.parametrize("topic", ["urls.status", "resources.fetched"])
async def test_unequal_partitions_of_one_services_topics_are_refused(topic, settings, admin):
    await admin.create_topics([NewTopic(settings.prefix + topic, 3, 1)])
    with pytest.raises(ShapecrawlError, match=f"equal partition counts.*{topic} has 3"):
        await KafkaBus.connect(settings)


async def test_a_broker_with_a_lower_limit_refuses_one_record_and_stops_nothing(settings, admin):
    small = {"max.message.bytes": "100000"}
    await admin.create_topics([NewTopic(settings.prefix + DEAD_LETTERS.name, 1, 1, topic_configs=small)])
    stage = Noting()
    async with connected(settings) as bus, running(stage, bus, settings):
        await bus.publish([Record(URLS_TODO.name, b"a.test", b"{" * 200_000), task(1)])
        await until_committed(bus, 2)
        assert "too large to copy" in decode(DEAD_LETTERS, await first_of(bus, DEAD_LETTERS)).detail

        with pytest.raises(RecordTooLarge, match="SHAPECRAWL_MAX_RECORD_BYTES"):
            await bus.publish([Record(DEAD_LETTERS.name, b"k", bytes(200_000))])
        await bus.publish([Record(DEAD_LETTERS.name, b"k", b"small")])
    assert stage.finished == [1]


async def test_more_large_bodies_at_once_than_one_request_may_hold(cluster_env):
    body = bytes(MAX_BODY_BYTES)
    async with connected(settings_from(cluster_env, partitions=32)) as bus:
        await asyncio.gather(*(bus.publish([Record(PAGES_RAW.name, b"%d" % n, body)]) for n in range(10)))
        assert sum((await bus.end_offsets([PAGES_RAW.name])).values()) == 10


async def test_another_producers_bare_compressed_url_is_read(settings):
    async with (
        connected(settings) as bus,
        AIOKafkaProducer(bootstrap_servers=settings.kafka, compression_type="gzip") as producer,
    ):
        await producer.send_and_wait(settings.prefix + "urls.todo", b"http://a.test/", headers=[("h", None)])
        seed = decode(URLS_TODO, await first_of(bus, URLS_TODO))
    assert (seed.url, seed.crawl, seed.visit) == ("http://a.test/", "default", None)


async def test_members_come_and_go_under_load_with_nothing_lost_or_repeated(settings):
    first, second = (Noting(lambda n: asyncio.sleep(0.01 + n % 5 / 50), concurrency=32) for _ in range(2))
    numbers, enough = itertools.count(), asyncio.Event()

    async def keep_publishing(bus):
        for number in itertools.islice(numbers, 20_000):
            await bus.publish([task(number, f"host{number % 16}.test")])
            if enough.is_set():
                break

    async with connected(settings) as bus, contextlib.AsyncExitStack() as later:
        async with running(first, bus, settings):
            publishing = asyncio.create_task(keep_publishing(bus))
            await until(lambda: len(first.finished) > 20)
            await later.enter_async_context(running(second, bus, settings))
            await until(lambda: len(second.finished) > 20)
            halves = first.assignments[-1].partitions, second.assignments[-1].partitions
            assert len(halves[0]) == len(halves[1]) == 2
            assert not halves[0] & halves[1]
            assert not first.assignments[0].confirmed()
        await until(lambda: len(second.assignments[-1].partitions) == 4)
        enough.set()
        await publishing
        await until_committed(bus, sent := next(numbers))
    assert sorted(first.started + second.started) == sorted(first.finished + second.finished)
    assert sorted(first.finished + second.finished) == list(range(sent))


async def test_a_new_member_resumes_at_the_first_record_that_was_not_finished(settings):
    first, second = Noting(lambda n: asyncio.sleep(600 if n == 2 else 0), concurrency=4), Noting()
    async with connected(settings) as bus:
        async with running(first, bus, settings) as loop:
            loop.drain_seconds = 0.01
            await bus.publish([task(number) for number in range(4)])
            await until(lambda: len(first.finished) == 3)
        async with running(second, bus, settings):
            await until_committed(bus, 4)
    assert second.finished == [2, 3]


async def test_an_unreachable_broker_is_named():
    address = f"127.0.0.1:{free_ports(1)[0]}"
    with pytest.raises(Unavailable, match=f"Cannot reach Kafka at {address} .*SHAPECRAWL_KAFKA"):
        await KafkaBus.connect(Settings(kafka=address, mongo="unused"))
