"""Keeping a consumer that its group has expelled from committing.

aiokafka goes on to commit with no generation, which a broker accepts while the group is empty, as it can be
after an outage. Stale offsets would replace newer ones, and the success would pass for membership.

Making aiokafka see that a broker could not tell a group's offsets.

A broker that is still loading a group answers with an error for the whole group. aiokafka reads only the
partitions' errors, so it would take the group to have committed nothing, and read its topics from the start.

Making aiokafka see a connection that was reset under uvloop.

A write to a closed transport raises RuntimeError there, and aiokafka expects only OSError. That would end
the service, or one of aiokafka's own tasks, so catching it around our calls is not enough.
"""

import asyncio
from collections.abc import Sequence
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.errors import (
    GroupLoadInProgressError,
    IllegalGenerationError,
    NotCoordinatorForGroupError,
    for_code,
)
from aiokafka.protocol.commit import OffsetFetchRequest


def commit_only_as_a_member(started: AIOKafkaConsumer) -> None:
    """Checked at each attempt, since aiokafka may learn of the expulsion while it retries a commit."""
    coordinator = started._coordinator
    attempt = coordinator._do_commit_offsets

    async def attempt_as_a_member(*args: Any) -> None:
        if coordinator.generation < 0:
            raise IllegalGenerationError(coordinator.group_id)
        await attempt(*args)

    coordinator._do_commit_offsets = attempt_as_a_member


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


_connection_send = AIOKafkaConnection.send


def notice_resets() -> None:
    AIOKafkaConnection.send = _send_unless_reset


def _send_unless_reset(connection: AIOKafkaConnection, *args: Any, **kwargs: Any) -> Any:
    if connection._writer is not None and connection._writer.is_closing():
        # Once it is closed, sending raises the error that aiokafka retries.
        connection.close(reason=CloseReason.CONNECTION_BROKEN)
    return _connection_send(connection, *args, **kwargs)
