"""Every patch to aiokafka, and every use of its private names.

`install` applies all patches, and refuses a release of aiokafka that they were not written for. Each patch
says what goes wrong without it, so that it can be dropped once aiokafka has mended that.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import aiokafka
from aiokafka import AIOKafkaClient
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.consumer.fetcher import Fetcher
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.consumer.subscription_state import SubscriptionState
from aiokafka.errors import IllegalGenerationError, for_code
from aiokafka.protocol.commit import OffsetFetchRequest

from shapecrawl_schemas.errors import ShapecrawlError

# The same range as in pyproject.toml.
OLDEST, FIRST_UNSUPPORTED = "0.15", "0.16"

SHORT_WAIT_MS, IDLE_WAIT_MS = 100, 500

# The method that each patch stands in for, by the patch.
_original: dict[object, Any] = {}


def install() -> None:
    """Calling it again changes nothing."""
    if not _release(OLDEST) <= _release(aiokafka.__version__) < _release(FIRST_UNSUPPORTED):
        raise ShapecrawlError(
            f"shapecrawl does not work with aiokafka {aiokafka.__version__}. "
            f"Run: pip install 'aiokafka>={OLDEST},<{FIRST_UNSUPPORTED}'"
        )
    for owner, method, patch in (
        (GroupCoordinator, "_do_commit_offsets", _commit_only_as_a_member),
        (AIOKafkaClient, "send", _send_and_check_the_group),
        (AIOKafkaConnection, "send", _send_unless_reset),
        (SubscriptionState, "fetch_context", _poll_that_always_ends),
        (Fetcher, "_get_actions_per_node", _wait_longer_when_idle),
    ):
        _original.setdefault(patch, getattr(owner, method))
        setattr(owner, method, patch)


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in version.split(".")[:2])


async def _commit_only_as_a_member(coordinator: GroupCoordinator, *args: Any) -> None:
    """Keep a consumer that its group has expelled from committing.

    aiokafka goes on to commit with no generation, which a broker accepts while the group is empty, as it can
    be after an outage. Stale offsets would replace newer ones, and the success would pass for membership.
    This is checked at each attempt, since aiokafka may learn of the expulsion while it retries a commit.
    """
    if attempt := asyncio.current_task():
        # It outlives a commit that timed out, and asyncio would log its error as one that nobody handled.
        attempt.add_done_callback(lambda done: done.cancelled() or done.exception())
    # A consumer that was given its partitions by hand never has a generation.
    if coordinator.generation < 0 and coordinator._subscription.partitions_auto_assigned():
        raise IllegalGenerationError(coordinator.group_id)
    await _original[_commit_only_as_a_member](coordinator, *args)


async def _send_and_check_the_group(
    client: AIOKafkaClient, node_id: int, request: Any, **options: Any
) -> Any:
    """Raise if a broker could not tell a group's offsets.

    A broker that is still loading a group answers with an error for the whole group. aiokafka reads only the
    partitions' errors, so it would take the group to have committed nothing, and read from the start.
    """
    response = await _original[_send_and_check_the_group](client, node_id, request, **options)
    if isinstance(request, OffsetFetchRequest) and response.error_code:
        raise for_code(response.error_code)()
    return response


def _send_unless_reset(connection: AIOKafkaConnection, *args: Any, **kwargs: Any) -> Any:
    """Notice a connection that was reset under uvloop.

    A write to a closed transport raises RuntimeError there, and aiokafka expects only OSError. That would
    end the service, or one of aiokafka's own tasks, so catching it around our calls is not enough.
    """
    if connection._writer is not None and connection._writer.is_closing():
        # Once it is closed, sending raises the error that aiokafka retries.
        connection.close(reason=CloseReason.CONNECTION_BROKEN)
    return _original[_send_unless_reset](connection, *args, **kwargs)


@contextlib.contextmanager
def _poll_that_always_ends(state: SubscriptionState) -> Iterator[None]:
    """aiokafka takes a poll that raised to be running for ever, and so would never see that we are stuck."""
    poll = _original[_poll_that_always_ends](state)
    poll.__enter__()
    try:
        yield
    finally:
        poll.__exit__(None, None, None)


def _wait_longer_when_idle(fetcher: Fetcher, assignment: Any) -> Any:
    """Spare an idle member and its broker most of their requests.

    A fetch that waits holds up the partitions that it leaves out, so its wait has to be short. One that
    names them all ends with the first record, and may wait long.
    """
    if fetcher._subscriptions.partitions_auto_assigned():
        states = map(assignment.state_value, assignment.tps)
        idle = not fetcher._records and all(state.has_valid_position for state in states)
        fetcher._fetch_max_wait_ms = IDLE_WAIT_MS if idle else SHORT_WAIT_MS
    return _original[_wait_longer_when_idle](fetcher, assignment)


@dataclass
class _Request:
    prepare: Callable[[dict[int, tuple[int, int]]], Any]


async def send_raw_request(admin: AIOKafkaAdminClient, request: Any, node_id: int | None = None) -> Any:
    """Send a request that aiokafka has no method for, in exactly the version that it is written in."""
    return await admin._send_request(_Request(lambda _versions: request), node_id)


async def send_request_by_versions(
    admin: AIOKafkaAdminClient, choose: Callable[[dict[int, tuple[int, int]]], Any]
) -> Any:
    """`choose` is given the broker's oldest and newest version of each API, and returns the request."""
    return await admin._send_request(_Request(choose))
