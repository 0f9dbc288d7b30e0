"""A topic's id, which is new when the topic is deleted and made again."""

from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import for_code
from aiokafka.protocol.api import RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
)

from shapecrawl_runtime.bus.kafka.aiokafka_patches import send_request_by_versions

_TEXT = CompactString("utf-8")
_ID = (("id_high", Int64), ("id_low", Int64))


# aiokafka's Metadata ends at version 5. Version 10, of Kafka 2.8, is the first with ids.
class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    _PARTITIONS = CompactArray(
        ("error_code", Int16),
        *((name, Int32) for name in ("partition", "leader", "leader_epoch")),
        *((name, CompactArray(Int32)) for name in ("replicas", "isr", "offline_replicas")),
        tagged_fields=(),
    )
    _TOPICS = CompactArray(
        ("error_code", Int16),
        ("topic", _TEXT),
        *_ID,
        ("is_internal", Boolean),
        ("partitions", _PARTITIONS),
        ("authorized_operations", Int32),
        tagged_fields=(),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        (
            "brokers",
            CompactArray(
                ("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), tagged_fields=()
            ),
        ),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("authorized_operations", Int32),
        tagged_fields=(),
    )


class _Metadata(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 10, _MetadataResponse
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("topic", _TEXT), tagged_fields=())),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        tagged_fields=(),
    )


async def id_and_partitions(admin: AIOKafkaAdminClient, topic: str) -> tuple[str, int]:
    """The id is empty if the broker knows of none."""

    def request(versions: dict[int, tuple[int, int]]) -> Any:
        if versions[_Metadata.API_KEY][1] >= _Metadata.API_VERSION:
            return _Metadata([(0, 0, topic)], False, False, False)
        return MetadataRequest([topic], allow_auto_topic_creation=False).prepare(versions)

    (found,) = (await send_request_by_versions(admin, request)).to_object()["topics"]
    if found["error_code"]:
        raise for_code(found["error_code"])(topic)
    return f"{found['id_high']}/{found['id_low']}" if "id_high" in found else "", len(found["partitions"])
