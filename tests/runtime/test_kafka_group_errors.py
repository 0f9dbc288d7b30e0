"""A broker that has just started takes requests before it has loaded its groups' offsets."""

import asyncio
import contextlib

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import NotCoordinatorForGroupError

from scripts.servers import Kafka
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.bus.kafka.clients import start_admin
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.topics import URLS_TODO
from tests.support.servers import needing


async def test_committed_offsets_are_never_read_as_missing_while_the_broker_restarts(tmp_path):
    with needing(), Kafka(tmp_path) as kafka:
        settings = Settings(kafka=kafka.address, mongo="mongodb://unused", prefix="", partitions=1)
        bus, place = await KafkaBus.connect(settings), TopicPartition(URLS_TODO.name, 0)
        # A new broker coordinates no group yet, so this needs none of the luck that the restart does.
        admin = await start_admin(settings)
        with pytest.raises(NotCoordinatorForGroupError):
            await admin.list_consumer_group_offsets("fetcher", 1, [place])
        await admin.close()
        consumer = AIOKafkaConsumer(
            bootstrap_servers=kafka.address, group_id="fetcher", enable_auto_commit=False, retry_backoff_ms=10
        )
        await consumer.start()
        consumer.assign([place])
        await consumer.commit({place: 5})

        async def as_an_outsider():
            with contextlib.suppress(Unavailable):
                return (await bus.committed("fetcher", [URLS_TODO.name]))[URLS_TODO.name, 0]
            return "outage"

        async def answers(ask):
            seen = set()
            while True:
                restarted, answer = restart.done(), await ask()
                seen.add(answer)
                if restarted and answer == 5:
                    return seen - {"outage"}
                await asyncio.sleep(0.01)

        kafka.kill()
        restart = asyncio.ensure_future(asyncio.to_thread(kafka.start))
        try:
            found = await asyncio.gather(answers(lambda: consumer.committed(place)), answers(as_an_outsider))
        finally:
            await restart
            await consumer.stop()
            await bus.close()
        kafka.kill()
    assert found == [{5}, {5}]
