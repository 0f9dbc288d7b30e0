"""Making Kafka forget on time, and keep requests until they have been applied.

Kafka deletes and compacts only whole, closed segments, and by default closes one after a week.
"""

import math
from collections.abc import Mapping
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResourceType
from aiokafka.errors import for_code
from aiokafka.protocol.api import RequestStruct, Response
from aiokafka.protocol.types import Array, Boolean, Int8, Int16, Int32, Schema, String

from shapecrawl_runtime.bus.kafka.aiokafka_patches import send_raw_request
from shapecrawl_runtime.bus.kafka.inspection import inspect_topics
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.topics import TOPICS, Topic

_SEGMENT_MS = 6 * 3_600_000
_FOR_EVER = -1
_SET = 0
_TEXT = String("utf-8")


# aiokafka has only AlterConfigs, which resets every key that it is not given.
class _IncrementalAlterConfigsResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 44, 0
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("resources", Array(("error_code", Int16), ("message", _TEXT), ("type", Int8), ("name", _TEXT))),
    )


class _IncrementalAlterConfigs(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 44, 0, _IncrementalAlterConfigsResponse
    _CONFIGS = Array(("name", _TEXT), ("operation", Int8), ("value", _TEXT))
    SCHEMA = Schema(
        ("resources", Array(("type", Int8), ("name", _TEXT), ("configs", _CONFIGS))),
        ("validate_only", Boolean),
    )


def retention_config(topic: Topic[Any], retention_ms: int) -> dict[str, str]:
    if topic.compacted:
        config = {"segment.ms": _SEGMENT_MS, "max.compaction.lag.ms": _SEGMENT_MS}
    elif topic.kept_for:
        config = {"segment.ms": _SEGMENT_MS, "retention.ms": _FOR_EVER, "retention.bytes": _FOR_EVER}
    else:
        segment_ms = retention_ms if 0 < retention_ms < _SEGMENT_MS else _SEGMENT_MS
        config = {"segment.ms": segment_ms, "retention.ms": retention_ms}
    return {key: str(value) for key, value in config.items()}


def retention_changes(topic: Topic[Any], found: Mapping[str, str]) -> dict[str, str]:
    """What an existing topic lacks. A retention or a shorter segment that its owner chose stays."""
    changes = {}
    for key, wanted in retention_config(topic, int(found["retention.ms"])).items():
        highest = int(wanted)
        lowest = -math.inf if key in ("segment.ms", "max.compaction.lag.ms") else highest
        if not lowest <= int(found[key]) <= highest:
            changes[key] = wanted
    return changes


async def update_retention(admin: AIOKafkaAdminClient, settings: Settings) -> None:
    """A refusal is only a warning, since the services work meanwhile."""
    resources, unchecked = [], []
    for name, found in (await inspect_topics(admin, [settings.prefix + name for name in TOPICS])).items():
        if found.config:
            topic = TOPICS[name.removeprefix(settings.prefix)]
            changes = retention_changes(topic, found.config)
            # As an earlier release made it. Any other value is its owner's choice.
            if topic.compressed and found.config.get("compression.type") == "uncompressed":
                changes["compression.type"] = "gzip"
            if changes:
                entries = [(key, _SET, value) for key, value in changes.items()]
                resources.append((ConfigResourceType.TOPIC, name, entries))
        elif "Create" in found.allowed and "DescribeConfigs" not in found.allowed:
            unchecked.append(name)
    if unchecked:
        log.warning("retention not checked, for lack of the DescribeConfigs ACL", topics=sorted(unchecked))
    if not resources:
        return
    response = await send_raw_request(admin, _IncrementalAlterConfigs(resources, False))
    for code, message, _, name in response.resources:
        if code:
            cause = message or for_code(code).message
            log.warning(
                "retention not updated; `shapecrawl doctor` says what to set", topic=name, cause=cause
            )
        else:
            log.info("retention updated", topic=name)
