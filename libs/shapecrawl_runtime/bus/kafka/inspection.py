"""Asking Kafka how our topics are made and what this user may do, without changing anything."""

from dataclasses import dataclass, field

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import GroupAuthorizationFailedError, UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.admin import DescribeGroupsRequest_v3, DescribeGroupsResponse_v3
from aiokafka.protocol.api import RequestStruct, Response
from aiokafka.protocol.types import Array, Boolean, Int16, Int32, Schema, String

from shapecrawl_runtime.bus.kafka.aiokafka_patches import send_raw_request

# Kafka's AclOperation codes, which are the bits of `authorized_operations`.
OPERATION_CODES = {
    "Read": 3,
    "Write": 4,
    "Create": 5,
    "Delete": 6,
    "Describe": 8,
    "DescribeConfigs": 10,
    "AlterConfigs": 11,
}
_TEXT = String("utf-8")


@dataclass
class FoundTopic:
    allowed: set[str]
    """Empty if the user may not even see whether it exists."""
    partitions: int
    leaderless: int
    config: dict[str, str] = field(default_factory=dict)


# aiokafka's Metadata ends at version 5. Version 8 is the first that tells what the user may do.
class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 8
    _PARTITIONS = Array(
        ("error_code", Int16),
        *((name, Int32) for name in ("partition", "leader", "leader_epoch")),
        *((name, Array(Int32)) for name in ("replicas", "isr", "offline_replicas")),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", Array(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT))),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        (
            "topics",
            Array(
                ("error_code", Int16),
                ("topic", _TEXT),
                ("is_internal", Boolean),
                ("partitions", _PARTITIONS),
                ("authorized_operations", Int32),
            ),
        ),
        ("authorized_operations", Int32),
    )


class _Metadata(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 8, _MetadataResponse
    SCHEMA = Schema(
        ("topics", Array(_TEXT)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
    )


class _DescribeGroups(DescribeGroupsRequest_v3):  # type: ignore[misc]
    # aiokafka reads the answer as version 2, which drops the operations.
    RESPONSE_TYPE = DescribeGroupsResponse_v3


def _operations(bits: int) -> set[str]:
    return {name for name, code in OPERATION_CODES.items() if bits >> code & 1}


async def inspect_topics(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, FoundTopic]:
    """Topics that are known not to exist are left out."""
    response = await send_raw_request(admin, _Metadata(names, False, False, True))
    found = {
        topic["topic"]: FoundTopic(
            _operations(topic["authorized_operations"]),
            len(topic["partitions"]),
            sum(partition["leader"] < 0 for partition in topic["partitions"]),
        )
        for topic in response.to_object()["topics"]
        if topic["error_code"] != UnknownTopicOrPartitionError.errno
    }
    readable = [name for name, topic in found.items() if "DescribeConfigs" in topic.allowed]
    for answer in await admin.describe_configs(
        [ConfigResource(ConfigResourceType.TOPIC, name) for name in readable]
    ):
        for *_, name, entries in answer.resources:
            found[name].config = {key: value for key, value, *_ in entries}
    return found


async def allowed_on_group(admin: AIOKafkaAdminClient, name: str) -> set[str]:
    try:
        coordinator = await admin.find_coordinator(name)
    except GroupAuthorizationFailedError:
        return set()
    response = await send_raw_request(admin, _DescribeGroups([name], True), coordinator)
    (group,) = response.to_object()["groups"]
    if group["error_code"]:
        raise for_code(group["error_code"])(name)
    return _operations(group["authorized_operations"])
