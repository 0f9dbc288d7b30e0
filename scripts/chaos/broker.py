"""Kafka as an outsider sees it, through a client that is not ours."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaException, Message, Producer, TopicPartition

T = TypeVar("T")

_SECONDS = 10
_ATTEMPTS = 60


def _insisting(action: Callable[[], T]) -> T:
    """The broker may be starting, or a dead member may still be in the group."""
    for _ in range(_ATTEMPTS):
        try:
            return action()
        except KafkaException:
            time.sleep(0.5)
    return action()


class Broker:
    def __init__(self, address: str, prefix: str) -> None:
        self._options = {"bootstrap.servers": address, "log_level": 0}
        self._prefix = prefix

    def send(self, topic: str, value: bytes, headers: dict[str, bytes]) -> None:
        producer = Producer(self._options | {"enable.idempotence": True})
        producer.produce(self._prefix + topic, value, b"garbage", headers=headers)
        if producer.flush(6 * _SECONDS):
            raise TimeoutError(f"Kafka did not take a record for {topic}")

    def committed(self, group: str, topic: str) -> dict[int, int]:
        places = self._with_consumer(group, topic, lambda it, all: it.committed(all, _SECONDS))
        return {place.partition: max(place.offset, 0) for place in places}

    def rewind(self, group: str, topic: str) -> None:
        """No member of the group may be running."""
        self._with_consumer(group, topic, lambda it, all: it.commit(offsets=all, asynchronous=False))

    def records(self, topic: str) -> list[Message]:
        def read(consumer: Consumer, partitions: list[TopicPartition]) -> list[Message]:
            count = sum(consumer.get_watermark_offsets(place, _SECONDS)[1] for place in partitions)
            consumer.assign(partitions)
            messages = consumer.consume(count, 6 * _SECONDS) if count else []
            assert len(messages) == count, f"only {len(messages)} of {count} records of {topic} could be read"
            return messages

        return self._with_consumer("onlooker", topic, read)

    def _with_consumer(
        self, group: str, topic: str, use: Callable[[Consumer, list[TopicPartition]], Any]
    ) -> Any:
        consumer = Consumer(self._options | {"group.id": self._prefix + group, "enable.auto.commit": False})
        name = self._prefix + topic

        def attempt() -> Any:
            about = consumer.list_topics(name, _SECONDS).topics[name]
            if about.error:
                raise KafkaException(about.error)
            return use(consumer, [TopicPartition(name, number, 0) for number in about.partitions])

        try:
            return _insisting(attempt)
        finally:
            consumer.close()
