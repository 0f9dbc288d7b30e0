"""Creating the topics of the table, and checking those that exist."""

import asyncio
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import TopicAlreadyExistsError, TopicAuthorizationFailedError, for_code

from shapecrawl_runtime.bus.kafka.retention import retention_config, update_retention
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.topics import COPARTITIONED, TOPICS, Topic


def partitions_of(topic: Topic[Any], settings: Settings) -> int:
    return 1 if topic.single_partition else settings.partitions


def topic_config(topic: Topic[Any], settings: Settings) -> dict[str, str]:
    config = {
        "max.message.bytes": str(min(topic.max_record_bytes, settings.max_record_bytes)),
        # The broker unpacks what other producers compress, so a fetch's size bounds its memory.
        # The readers of a compressed topic take only a few records at a time.
        "compression.type": "gzip" if topic.compressed else "uncompressed",
        "cleanup.policy": "compact" if topic.compacted else "delete",
    }
    return config | retention_config(topic, int(settings.retention_hours * 3_600_000))


async def partition_counts(admin: AIOKafkaAdminClient, settings: Settings) -> dict[str, int]:
    """Of the table's topics that exist and have a leader for every partition."""
    names = {settings.prefix + name: name for name in TOPICS}
    # Asking by name would make a broker with automatic creation create them with its defaults.
    return {
        names[found["topic"]]: len(found["partitions"])
        for found in await admin.describe_topics()
        if found["topic"] in names
        and found["partitions"]
        and all(partition["leader"] >= 0 for partition in found["partitions"])
    }


async def ensure_topics(admin: AIOKafkaAdminClient, settings: Settings) -> dict[str, int]:
    """Create what is missing, update what exists, and return each topic's partition count."""
    counts = await partition_counts(admin, settings)
    if counts and settings.create_topics:
        await update_retention(admin, settings)
    missing = [topic for topic in TOPICS.values() if topic.name not in counts]
    if missing:
        if not settings.create_topics:
            raise ShapecrawlError(
                f"Kafka lacks {', '.join(settings.prefix + topic.name for topic in missing)}, or hides "
                "it from a user without the Describe ACL, and SHAPECRAWL_CREATE_TOPICS is false. Check "
                "SHAPECRAWL_PREFIX, then run `shapecrawl setup` or make what `shapecrawl topics` prints."
            )
        await _create(admin, missing, settings)
        for _ in range(100):
            counts = await partition_counts(admin, settings)
            if len(counts) == len(TOPICS):
                break
            await asyncio.sleep(0.1)
        else:
            raise Unavailable(f"Kafka has no leader for {', '.join(sorted(TOPICS.keys() - counts))}.")
    for service, topics in COPARTITIONED.items():
        if len({counts[topic.name] for topic in topics}) > 1:
            found = ", ".join(f"{settings.prefix}{topic.name} has {counts[topic.name]}" for topic in topics)
            raise ShapecrawlError(
                f"The {service}'s topics need equal partition counts, but {found}. "
                "Add partitions to the smaller."
            )
    return counts


def _new_topic(topic: Topic[Any], settings: Settings) -> NewTopic:
    name, config = settings.prefix + topic.name, topic_config(topic, settings)
    new = NewTopic(name, partitions_of(topic, settings), 1, topic_configs=config)
    # -1 asks for the broker's default. NewTopic's constructor refuses it.
    new.replication_factor = settings.replication or -1
    return new


async def _create(admin: AIOKafkaAdminClient, topics: list[Topic[Any]], settings: Settings) -> None:
    response = await admin.create_topics([_new_topic(topic, settings) for topic in topics])
    for name, code, *message in response.topic_errors:
        if code == TopicAuthorizationFailedError.errno:
            raise ShapecrawlError(
                f"Kafka shows no topic {name} to {settings.kafka_user or 'this client'}, and denies "
                "creating it. Check SHAPECRAWL_PREFIX. `shapecrawl topics` prints the topics and ACLs "
                "that are needed, and with --may-create also the ACLs to create them."
            )
        if code not in (0, TopicAlreadyExistsError.errno):
            cause = message[0] if message and message[0] else for_code(code).message
            raise ShapecrawlError(f"Kafka would not create the topic {name}: {cause}")
