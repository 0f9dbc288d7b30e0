"""What each service, and the operator's commands, must be allowed to do in Kafka."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from shapecrawl_schemas.services import FAILURE_TOPICS, GROUPS, OPERATOR, REQUEST_TOPICS, SERVICES
from shapecrawl_schemas.topics import (
    CRAWLS_CONFIG,
    DEAD_LETTERS,
    IMAGES_FOUND,
    IMAGES_INDEXED,
    TOPICS,
    URLS_STATUS,
)

Resource = Literal["topic", "group"]


@dataclass(frozen=True)
class Acl:
    resource: Resource
    name: str
    operations: tuple[str, ...]


def _topic_needs(role: str) -> Iterator[tuple[str, str]]:
    """Pairs of a topic and an operation."""
    if role == OPERATOR:
        yield DEAD_LETTERS.name, "Read"
        # For a command that keeps search indexes of its own.
        yield IMAGES_INDEXED.name, "Read"
        for topic in (*REQUEST_TOPICS, IMAGES_FOUND.name, URLS_STATUS.name):
            yield topic, "Write"
        for topic in TOPICS:
            yield topic, "DescribeConfigs"
        return
    for topic in SERVICES[role].writes:
        yield topic, "Write"
    for topic in SERVICES[role].follows:
        yield topic, "Read"
    for group in SERVICES[role].groups:
        for topic in group.reads:
            yield topic, "Read"
            if TOPICS[topic].kept_for == group.name:
                yield topic, "Delete"
        for topic in (*group.writes, *FAILURE_TOPICS):
            yield topic, "Write"


def acls(roles: Iterable[str], prefix: str, *, may_create: bool = False) -> list[Acl]:
    """For one user who has all of `roles`."""
    # Every process counts the partitions of all topics, reports all groups' lag and follows the crawls.
    on_topic = {name: {"Describe"} for name in TOPICS}
    on_group = {name: {"Describe"} for name in GROUPS}
    on_topic[CRAWLS_CONFIG.name].add("Read")
    for role in roles:
        for topic, operation in _topic_needs(role):
            on_topic[topic].add(operation)
        if role in SERVICES:
            for group in SERVICES[role].groups:
                on_group[group.name].add("Read")
    if may_create:
        for operations in on_topic.values():
            operations.update(("Create", "DescribeConfigs", "AlterConfigs"))
    return [
        *(Acl("topic", prefix + name, tuple(sorted(found))) for name, found in on_topic.items()),
        *(Acl("group", prefix + name, tuple(sorted(found))) for name, found in on_group.items()),
    ]
