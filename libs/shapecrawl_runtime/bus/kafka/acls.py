"""What each service, and the operator's commands, must be allowed to do in Kafka."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from shapecrawl_schemas import topics
from shapecrawl_schemas.topics import TOPICS, Topic

Resource = Literal["topic", "group"]


@dataclass(frozen=True)
class Acl:
    resource: Resource
    name: str
    operations: tuple[str, ...]


@dataclass(frozen=True)
class _Needs:
    groups: tuple[str, ...] = ()
    reads: tuple[Topic[Any], ...] = ()
    writes: tuple[Topic[Any], ...] = ()


_GIVING_UP = (topics.DEAD_LETTERS, topics.URLS_STATUS)
_REQUESTS = (topics.CRAWLS_CONFIG, topics.INDEX_COMMANDS, topics.URLS_STATUS)
_BODIES = (topics.PAGES_RAW, topics.IMAGES_FOUND)
_NEEDS = {
    "fetcher": _Needs(("fetcher",), (topics.URLS_TODO,), (*_BODIES, *_GIVING_UP)),
    "parser": _Needs(("parser",), (topics.PAGES_RAW,), (topics.PAGES_PARSED, *_GIVING_UP)),
    "shaper": _Needs(("shaper",), (topics.IMAGES_FOUND,), (topics.SHAPES_EXTRACTED, *_GIVING_UP)),
    "indexer": _Needs(
        ("indexer", "originals"),
        (*topics.INDEXER_TOPICS, topics.IMAGES_FOUND),
        (topics.URLS_TODO, topics.IMAGES_INDEXED, topics.CRAWLS_CONFIG, *_GIVING_UP),
    ),
    "search": _Needs(writes=_REQUESTS),
    "warc": _Needs(("warc",), _BODIES, _GIVING_UP),
    "operator": _Needs(reads=(topics.DEAD_LETTERS,), writes=(*_REQUESTS, topics.IMAGES_FOUND)),
}
GROUPS = tuple(group for needs in _NEEDS.values() for group in needs.groups)


def acls(roles: Iterable[str], prefix: str, *, may_create: bool = False) -> list[Acl]:
    """For one user who has all of `roles`."""
    roles = list(roles)
    # Every process counts the partitions of all topics, reports all groups' lag and follows the crawls.
    on_topic = {name: {"Describe"} for name in TOPICS}
    on_group = {name: {"Describe"} for name in GROUPS}
    on_topic[topics.CRAWLS_CONFIG.name].add("Read")
    for needs in (_NEEDS[role] for role in roles):
        for group in needs.groups:
            on_group[group].add("Read")
        for topic in needs.reads:
            on_topic[topic.name].add("Read")
            if topic.kept_for in needs.groups:
                on_topic[topic.name].add("Delete")
        for topic in needs.writes:
            on_topic[topic.name].add("Write")
    for operations in on_topic.values():
        if "operator" in roles:
            operations.add("DescribeConfigs")
        if may_create:
            operations.update(("Create", "DescribeConfigs", "AlterConfigs"))
    return [
        *(Acl("topic", prefix + name, tuple(sorted(found))) for name, found in on_topic.items()),
        *(Acl("group", prefix + name, tuple(sorted(found))) for name, found in on_group.items()),
    ]
