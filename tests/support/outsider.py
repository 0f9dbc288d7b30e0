"""A cluster's topics as another team meets them: through confluent-kafka and the published files."""

import json
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

from tests.support.contract import asyncapi, closed, faults, followed

# The tests that run these services check their events.
EMBEDDER_EVENTS = {"ImageJob", "Enrichment"}
RENDERER_EVENTS = {"UnrenderedPage", "ResourceRequest", "ResourceReply"}
WATCHER_EVENTS = {"WatchReport", "WatchMatch"}


class Outsider:
    def __init__(self, cluster):
        self.kafka, self.prefix = (cluster.variables[f"SHAPECRAWL_{name}"] for name in ("KAFKA", "PREFIX"))

    def read(self, *topics):
        settings = {"group.id": self.prefix + "outsider", "enable.partition.eof": True}
        settings |= {"bootstrap.servers": self.kafka, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        with closing(Consumer(settings)) as consumer:
            known = consumer.list_topics(timeout=30).topics
            names = [self.prefix + topic for topic in topics]
            unread = {(name, number) for name in names for number in known[name].partitions}
            consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in unread])
            messages = []
            while unread:
                message = consumer.poll(30)
                if error := message.error():
                    assert error.code() == KafkaError._PARTITION_EOF, error
                    unread.discard((message.topic(), message.partition()))
                else:
                    messages.append(message)
        return messages

    def write(self, topic, value, **record):
        producer = Producer({"bootstrap.servers": self.kafka})
        producer.produce(self.prefix + topic, value, **record)
        assert producer.flush(30) == 0

    def checked_events(self):
        """Holds every record against the published contract, and returns the kinds that there were."""
        channels, kinds = asyncapi()["channels"], set()
        for message in self.read(*channels):
            topic = message.topic().removeprefix(self.prefix)
            headers = {name: value.decode() for name, value in message.headers() or ()}
            kind = "Tombstone" if message.value() is None else next(iter(channels[topic]["messages"]))
            described = channels[topic]["messages"][kind]
            kinds.add(kind)
            assert faults(closed(described.get("headers", {"properties": {}})), headers) == [], topic
            if kind == "Tombstone":
                continue
            schema = followed(described.get("x-event", described["payload"]))
            event = json.loads(headers["ce_event"] if "x-event" in described else message.value())
            assert faults(closed(schema), event) == [], topic
        return kinds
