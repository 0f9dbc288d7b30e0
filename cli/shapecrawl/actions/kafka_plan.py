"""The topics and ACLs that a cluster needs, in the forms that those who run Kafka take."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from shapecrawl.base import terminal
from shapecrawl_runtime.bus.kafka.acls import Acl
from shapecrawl_runtime.bus.kafka.topics import partitions_of, topic_config
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.topics import TOPICS


@dataclass(frozen=True)
class PlannedTopic:
    name: str
    partitions: int
    replicas: int | None
    """None leaves it to the broker."""
    config: dict[str, str]

    @property
    def assignments(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.config.items()]


@dataclass(frozen=True)
class Plan:
    topics: list[PlannedTopic]
    users: dict[str, list[Acl]]

    @property
    def grants(self) -> list[tuple[str, Acl]]:
        return [(user, acl) for user, acls in self.users.items() for acl in acls]


def planned_topics(settings: Settings) -> list[PlannedTopic]:
    return [
        PlannedTopic(
            settings.prefix + name,
            partitions_of(topic, settings),
            settings.replication,
            topic_config(topic, settings),
        )
        for name, topic in TOPICS.items()
    ]


def show_json(plan: Plan) -> None:
    for topic in plan.topics:
        terminal.show_json({"kind": "topic", **asdict(topic)})
    for user, acl in plan.grants:
        terminal.show_json({"kind": "acl", "user": user, **asdict(acl)})


def show_tables(plan: Plan) -> None:
    topics = [
        (each.name, each.partitions, each.replicas or "default", " ".join(each.assignments))
        for each in plan.topics
    ]
    terminal.show_table([("topic", "partitions", "replicas", "config"), *topics])
    terminal.show()
    grants = [(user, acl.resource, acl.name, ", ".join(acl.operations)) for user, acl in plan.grants]
    terminal.show_table([("user", "resource", "name", "operations"), *grants])


def shell_script(plan: Plan, brokers: str | None) -> Iterator[str]:
    yield "#!/bin/sh"
    yield "# Arguments go to each command: --command-config admin.properties, for example."
    yield "set -eu"
    if brokers:
        yield f'BROKERS="${{BROKERS:-{brokers}}}"'
    common = '--bootstrap-server "${BROKERS:?set it to host:port}" "$@"'
    for topic in plan.topics:
        words = ["--create", "--if-not-exists", f"--topic={topic.name}", f"--partitions={topic.partitions}"]
        if topic.replicas:
            words.append(f"--replication-factor={topic.replicas}")
        words += [f"--config={pair}" for pair in topic.assignments]
        yield f"kafka-topics.sh {common} {shlex.join(words)}"
    # Each command starts a JVM, so resources with the same operations share one.
    alike: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for user, acl in plan.grants:
        alike.setdefault((user, acl.operations), []).append(f"--{acl.resource}={acl.name}")
    for (user, operations), resources in alike.items():
        words = ["--add", f"--allow-principal=User:{user}", *(f"--operation={name}" for name in operations)]
        yield f"kafka-acls.sh {common} {shlex.join(words + resources)}"


def strimzi_resources(plan: Plan, cluster: str, login: str) -> Iterator[str]:
    """Values are written as JSON, which is YAML too."""

    def head(kind: str, name: str) -> Iterator[str]:
        yield from ("---", "apiVersion: kafka.strimzi.io/v1", f"kind: {kind}", "metadata:")
        yield f"  name: {json.dumps(name)}"
        yield from ("  labels:", f"    strimzi.io/cluster: {json.dumps(cluster)}", "spec:")

    for topic in plan.topics:
        # Kubernetes allows less in a name than Kafka does.
        yield from head("KafkaTopic", re.sub("[^a-z0-9]+", "-", topic.name.lower()).strip("-"))
        yield f"  topicName: {json.dumps(topic.name)}"
        yield f"  partitions: {topic.partitions}"
        if topic.replicas:
            yield f"  replicas: {topic.replicas}"
        yield "  config:"
        yield from (f"    {key}: {json.dumps(value)}" for key, value in topic.config.items())
    for user, acls in plan.users.items():
        yield from head("KafkaUser", user)
        yield from ("  authentication:", f"    type: {login}")
        yield from ("  authorization:", "    type: simple", "    acls:")
        for acl in acls:
            resource = {"type": acl.resource, "name": acl.name, "patternType": "literal"}
            yield f"      - resource: {json.dumps(resource)}"
            yield f"        operations: {json.dumps(acl.operations)}"
