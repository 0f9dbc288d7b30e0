"""Checking Kafka's topics and ACLs against what the services need."""

import asyncio
from collections.abc import Iterator

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    GroupCoordinatorNotAvailableError,
    GroupLoadInProgressError,
    NotCoordinatorForGroupError,
)

from shapecrawl.actions.doctor import Finding, verdict
from shapecrawl_runtime.bus.kafka.acls import Acl, acls
from shapecrawl_runtime.bus.kafka.clients import CONNECT_SECONDS, our_errors, start_admin, stop
from shapecrawl_runtime.bus.kafka.inspection import FoundTopic, allowed_on_group, inspect_topics
from shapecrawl_runtime.bus.kafka.retention import retention_changes
from shapecrawl_runtime.bus.kafka.topics import topic_config
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.services import GROUPS
from shapecrawl_schemas.topics import COPARTITIONED, JSON_RECORD_BYTES, TOPICS


async def check_kafka(settings: Settings, roles: list[str]) -> list[Finding]:
    prefix = settings.prefix
    try:
        with our_errors(settings):
            admin = await start_admin(settings)
            try:
                topics = await inspect_topics(admin, [prefix + name for name in TOPICS])
                groups = await _groups(admin, prefix)
            finally:
                await stop(admin)
    except ShapecrawlError as error:
        return [Finding("kafka", False, str(error))]
    allowed = {name: topic.allowed for name, topic in topics.items()} | groups
    seen = {name: topic for name, topic in topics.items() if topic.allowed}
    enough = f"On the {len(topics)} topics found and the groups, they suffice for {', '.join(roles)}."
    findings = [
        Finding("kafka", True, f"Connected to {settings.kafka} by {settings.kafka_security}."),
        *verdict("acls", _denied(acls(roles, prefix), allowed), enough),
        *verdict("topics", _absent(topics, prefix), f"All {len(TOPICS)} exist, with leaders."),
    ]
    if seen:
        findings += verdict("partitions", _partition_faults(seen, prefix), "The counts fit together.")
    configs = {name: topic.config for name, topic in topics.items() if topic.config}
    if configs:
        limit = f"Pages and images of {settings.max_body_bytes:,} bytes fit."
        findings += verdict("cleanup", _cleanup_faults(configs, settings), "Each topic has the right policy.")
        findings += verdict("sizes", _size_faults(configs, settings), limit)
        findings += verdict(
            "retention", _retention_faults(configs, prefix), "Old records go, and unread requests stay."
        )
    return findings


async def _groups(admin: AIOKafkaAdminClient, prefix: str) -> dict[str, set[str]]:
    # A new cluster chooses its coordinators only when it is first asked for one.
    for _ in range(10 * CONNECT_SECONDS):
        try:
            return {prefix + name: await allowed_on_group(admin, prefix + name) for name in GROUPS}
        except (GroupCoordinatorNotAvailableError, GroupLoadInProgressError, NotCoordinatorForGroupError):
            await asyncio.sleep(0.1)
    raise ShapecrawlError(
        "Kafka has no coordinator for consumer groups. Check that as many brokers run as "
        "offsets.topic.replication.factor asks for."
    )


def _denied(needed: list[Acl], allowed: dict[str, set[str]]) -> Iterator[str]:
    for acl in needed:
        if acl.name not in allowed:
            continue
        lacking = sorted(set(acl.operations) - allowed[acl.name])
        if lacking:
            yield f"Allow this user {', '.join(lacking)} on the {acl.resource} {acl.name}."


def _absent(topics: dict[str, FoundTopic], prefix: str) -> Iterator[str]:
    missing = [prefix + name for name in TOPICS if prefix + name not in topics]
    if missing:
        yield (
            f"Kafka lacks {', '.join(missing)}. Check SHAPECRAWL_PREFIX, then run `shapecrawl setup` "
            "or make what `shapecrawl topics` prints."
        )
    hidden = [name for name, topic in topics.items() if not topic.allowed]
    if hidden:
        yield f"This user cannot see {', '.join(sorted(hidden))}. Check SHAPECRAWL_PREFIX and the ACLs."
    for name, topic in topics.items():
        if topic.leaderless:
            yield f"{name} has no leader for {topic.leaderless} of its partitions. Bring their brokers back."


def _partition_faults(topics: dict[str, FoundTopic], prefix: str) -> Iterator[str]:
    for service, together in COPARTITIONED.items():
        names = [prefix + topic.name for topic in together]
        counts = {name: topics[name].partitions for name in names if name in topics}
        if len(set(counts.values())) > 1:
            found = ", ".join(f"{name} has {count}" for name, count in counts.items())
            yield (
                f"The {service}'s topics need equal counts, but {found}. With the crawls paused and drained, "
                f"raise each to {max(counts.values())}."
            )
    for name, topic in topics.items():
        if TOPICS[name.removeprefix(prefix)].single_partition and topic.partitions > 1:
            yield f"{name} has {topic.partitions} partitions. Make it anew with 1, to keep its order."


def _wanted(name: str, settings: Settings) -> dict[str, str]:
    return topic_config(TOPICS[name.removeprefix(settings.prefix)], settings)


def _cleanup_faults(configs: dict[str, dict[str, str]], settings: Settings) -> Iterator[str]:
    for name, config in configs.items():
        found, wanted = config["cleanup.policy"], _wanted(name, settings)["cleanup.policy"]
        if found != wanted:
            yield f"{name} has cleanup.policy={found}, which drops needed records. Set it to {wanted}."


def _size_faults(configs: dict[str, dict[str, str]], settings: Settings) -> Iterator[str]:
    for name, config in configs.items():
        found, wanted = int(config["max.message.bytes"]), int(_wanted(name, settings)["max.message.bytes"])
        if found < wanted:
            other_way = f", or SHAPECRAWL_MAX_RECORD_BYTES to {found}" if found >= JSON_RECORD_BYTES else ""
            yield f"{name} takes only {found:,} bytes. Set max.message.bytes to {wanted}{other_way}."


def _retention_faults(configs: dict[str, dict[str, str]], prefix: str) -> Iterator[str]:
    for name, config in configs.items():
        topic = TOPICS[name.removeprefix(prefix)]
        changes = retention_changes(topic, config)
        if changes:
            expires = "retention.ms" in changes or "retention.bytes" in changes
            harm = "may drop requests unread" if expires else "keeps old records too long"
            wanted = " ".join(f"{key}={value}" for key, value in changes.items())
            yield f"{name} {harm}. Run `shapecrawl setup`, or set {wanted}."
