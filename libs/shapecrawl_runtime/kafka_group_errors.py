"""Making aiokafka see that a broker could not tell a group's offsets.

A broker that is still loading a group answers with an error for the whole group. aiokafka reads only the
partitions' errors, so it would take the group to have committed nothing, and read its topics from the start.
"""

import asyncio
from collections.abc import Sequence
from typing import Any

from aiokafka import AIOKafkaClient, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import GroupLoadInProgressError, NotCoordinatorForGroupError, for_code
from aiokafka.protocol.commit import OffsetFetchRequest

_RETRIES = 50
_RETRY_SECONDS = 0.1
_send = AIOKafkaClient.send


def notice_group_errors() -> None:
    AIOKafkaClient.send = _send_and_check


async def commits_of(admin: AIOKafkaAdminClient, group: str, partitions: Sequence[TopicPartition]) -> Any:
    """Waits a little for a group that is being loaded, as a consumer does by itself."""
    for _ in range(_RETRIES):
        try:
            return await admin.list_consumer_group_offsets(group, partitions=partitions)
        except (GroupLoadInProgressError, NotCoordinatorForGroupError):
            await asyncio.sleep(_RETRY_SECONDS)
    return await admin.list_consumer_group_offsets(group, partitions=partitions)


async def _send_and_check(client: AIOKafkaClient, node_id: int, request: Any, **options: Any) -> Any:
    response = await _send(client, node_id, request, **options)
    if isinstance(request, OffsetFetchRequest) and response.error_code:
        raise for_code(response.error_code)()
    return response
