"""What Kafka keeps, what it forgets, and that no loss is silent."""

import asyncio
import ssl
import subprocess

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import NewTopic, RecordsToDelete
from confluent_kafka import Producer
from prometheus_client import REGISTRY

from shapecrawl.actions.doctor_kafka import check_kafka
from shapecrawl_runtime.bus.kafka import bus as kafka_bus
from shapecrawl_runtime.bus.kafka.clients import connection_options
from shapecrawl_runtime.bus.kafka.inspection import inspect_topics
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.records import Record, decode
from shapecrawl_schemas.topics import TOPICS, URLS_TODO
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
from tests.runtime.test_kafka import admin, connected, first_of  # noqa: F401
from tests.support.servers import need_program

SIX_HOURS = "21600000"


@pytest.fixture
def settings(cluster_env):
    return settings_from(cluster_env, session_timeout=6, partitions=1)


def lost():
    labels = {"stage": "noting", "topic": "urls.todo"}
    return REGISTRY.get_sample_value("shapecrawl_lost_records_total", labels) or 0


async def test_old_topics_are_updated_and_keep_what_their_owner_chose(settings, admin):  # noqa: F811
    async def faults():
        return [each for each in await check_kafka(settings, ["indexer"]) if "segment.ms=" in repr(each)]

    old = {"retention.ms": "3600000", "max.message.bytes": "2000000"}
    names = [settings.prefix + name for name in TOPICS]
    await admin.create_topics(
        [NewTopic(name, 1, 1, topic_configs=old | {"compression.type": "uncompressed"}) for name in names]
    )
    async with asyncio.timeout(60):
        while not await faults():
            await asyncio.sleep(0.05)
        async with connected(settings):
            while await faults():
                await asyncio.sleep(0.05)

    found = await inspect_topics(admin, names)
    pages, requests, images = (
        found[settings.prefix + name].config for name in ("pages.raw", "index.commands", "images.indexed")
    )
    assert old.items() <= pages.items() and pages["segment.ms"] == "3600000"
    assert (pages["compression.type"], images["compression.type"]) == ("gzip", "uncompressed")
    assert requests["retention.ms"] == requests["retention.bytes"] == "-1"
    assert images["segment.ms"] == images["max.compaction.lag.ms"] == SIX_HOURS


async def test_requests_are_deleted_only_when_both_applied_and_old(settings):
    topic = "index.commands"
    async with connected(settings) as bus:
        await bus.publish([Record(topic, b"a.test", b"%d" % number) for number in range(5)])
        subscription = await bus.subscribe("indexer", [topic], Partitions())
        await take(subscription, 5)
        assert await subscription.commit({(topic, 0): 3})
        await subscription.close()
        await bus._trim("indexer", [topic])
        assert await bus.count_kept(topic) == 5

    async with connected(settings.model_copy(update={"retention_hours": 1e-9})) as bus:
        subscription = await bus.subscribe("indexer", [topic], Partitions())
        async with asyncio.timeout(60):
            while await bus.count_kept(topic) == 5:
                await asyncio.sleep(0.05)
        await subscription.close()
        assert [record.value async for record in bus.kept(topic)] == [b"3", b"4"]


@pytest.mark.parametrize(("read", "deleted"), [(0, 4), (2, 4), (2, 6)])
async def test_records_deleted_unread_are_counted_once(settings, admin, read, deleted):  # noqa: F811
    before = lost()
    async with connected(settings) as bus:
        if read:
            await bus.publish([task(number) for number in range(read)])
            async with running(Noting(), bus, settings):
                await until_committed(bus, read)
        await bus.publish([task(number) for number in range(read, 6)])
        await admin.delete_records(
            {TopicPartition(settings.prefix + "urls.todo", 0): RecordsToDelete(deleted)}
        )

        first, second = Noting(), Noting()
        async with running(first, bus, settings):
            await until(lambda: lost() > before and len(first.finished) == 6 - deleted)
        await bus.publish([task(6)])
        async with running(second, bus, settings):
            await until(lambda: second.finished)
    assert first.finished + second.finished == list(range(deleted, 7))
    assert lost() - before == deleted - read


async def test_a_start_longer_than_the_poll_interval_is_not_begun_again(settings, monkeypatch):
    class SlowToStart(Noting):
        async def assigned(self, assignment):
            await super().assigned(assignment)
            await asyncio.sleep(5)

    monkeypatch.setattr(kafka_bus, "MAX_POLL_SECONDS", 2.5)
    stage = SlowToStart()
    async with connected(settings) as bus:
        await bus.publish([task(1), task(2)])
        async with running(stage, bus, settings):
            await until_committed(bus, 2)
    assert (len(stage.assignments), stage.finished) == (1, [1, 2])


async def test_a_member_that_is_stuck_after_its_start_gives_its_partitions_up(settings, monkeypatch):
    monkeypatch.setattr(kafka_bus, "MAX_POLL_SECONDS", 2.5)
    freed = asyncio.Event()
    stage = Noting(lambda _: freed.wait())
    async with connected(settings) as bus:
        await bus.publish([task(1)])
        async with running(stage, bus, settings):
            await until(lambda: stage.revocations)
            freed.set()


@pytest.mark.parametrize("codec", ["snappy", "lz4", "zstd"])
async def test_a_batch_in_any_codec_is_read(settings, admin, codec):  # noqa: F811
    name, url = settings.prefix + "urls.todo", "http://a.test/" + "a" * 500
    # The broker keeps the batch in this codec, also if the producer chose not to compress it.
    await admin.create_topics([NewTopic(name, 1, 1, topic_configs={"compression.type": codec})])
    async with connected(settings) as bus:
        producer = Producer({"bootstrap.servers": settings.kafka, "compression.type": codec})
        producer.produce(name, url.encode())
        assert await asyncio.to_thread(producer.flush, 30) == 0
        assert decode(URLS_TODO, await first_of(bus, URLS_TODO)).url == url


def test_tls_is_checked_but_not_by_the_strict_rules_of_python_3_13(monkeypatch):
    strict = ssl.create_default_context()
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda **_: strict)
    settings = Settings(kafka="127.0.0.1:1", mongo="mongodb://127.0.0.1:1", kafka_security="ssl")
    context = connection_options(settings)["ssl_context"]
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT
    assert context.check_hostname and context.verify_mode == ssl.CERT_REQUIRED


async def test_plain_clients_read_a_compressed_page_as_it_was_fetched(settings):
    name, page = settings.prefix + "pages.raw", b"<p>An owl" * 200_000
    async with connected(settings) as bus:
        await bus.publish([Record("pages.raw", b"http://a.test/", page)])
    async with AIOKafkaConsumer(
        name, bootstrap_servers=settings.kafka, auto_offset_reset="earliest"
    ) as plain:
        assert (await asyncio.wait_for(plain.getone(), 60)).value == page
    kcat = [need_program("kcat"), "-b", settings.kafka, "-Cq", "-c1", "-t", name, "-f", "%s", "-d", "fetch"]
    done = await asyncio.to_thread(subprocess.run, kcat, capture_output=True, check=True, timeout=60)
    assert done.stdout == page and b"gzip" in done.stderr
