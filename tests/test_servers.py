"""The servers and fixtures that the other tests stand on."""

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from pymongo import MongoClient

from scripts.cache import Unavailable, cached
from scripts.servers import Kafka, Mongo, ServerFailed
from tests.support.servers import delete_topics, need, needing


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)])
def test_what_is_missing_skips_a_test_but_fails_it_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match="no broker") as raised:
        need(False, "no broker")
    assert raised.type is outcome


def test_a_missing_installer_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(Unavailable, match="micromamba or mamba or conda"):
        Mongo(tmp_path).start()


def test_a_broken_download_is_repeated_and_a_whole_one_is_not(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def break_off(folder):
        (folder / "half").mkdir(parents=True)
        raise Unavailable("connection lost")

    with pytest.raises(Unavailable):
        cached("thing", break_off)
    cached("thing", lambda folder: (folder / "whole").mkdir(parents=True))
    assert [path.name for path in cached("thing", break_off).iterdir()] == ["whole"]


def test_mongo_keeps_its_address_and_data_over_a_restart(tmp_path):
    with needing(), Mongo(tmp_path / "first") as server:
        with MongoClient(server.address) as client:
            client.crawl.pages.insert_one({"_id": "kept"})
            server.restart()
            assert list(client.crawl.pages.find()) == [{"_id": "kept"}]
        with pytest.raises(ServerFailed, match="already in use"):
            Mongo(tmp_path / "second", server.port).start()


async def test_kafka_keeps_its_address_and_data_over_a_restart(tmp_path):
    with needing(), Kafka(tmp_path) as server:
        admin = AIOKafkaAdminClient(bootstrap_servers=server.address)
        await admin.start()
        await admin.create_topics([NewTopic("kept", 1, 1), NewTopic("old.one", 1, 1)])
        await admin.close()
        async with AIOKafkaProducer(bootstrap_servers=server.address) as producer:
            await producer.send_and_wait("kept", b"record")
        await delete_topics(server.address, "old.")
        server.restart()
        async with AIOKafkaConsumer(
            "kept", bootstrap_servers=server.address, auto_offset_reset="earliest"
        ) as consumer:
            assert (await consumer.getone()).value == b"record"
            assert await consumer.topics() == {"kept"}
