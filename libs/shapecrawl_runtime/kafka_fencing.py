"""Keeping a consumer that its group has expelled from committing.

aiokafka goes on to commit with no generation, which a broker accepts while the group is empty, as it can be
after an outage. Stale offsets would replace newer ones, and the success would pass for membership.
"""

from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import IllegalGenerationError


def commit_only_as_a_member(started: AIOKafkaConsumer) -> None:
    """Checked at each attempt, since aiokafka may learn of the expulsion while it retries a commit."""
    coordinator = started._coordinator
    attempt = coordinator._do_commit_offsets

    async def attempt_as_a_member(*args: Any) -> None:
        if coordinator.generation < 0:
            raise IllegalGenerationError(coordinator.group_id)
        await attempt(*args)

    coordinator._do_commit_offsets = attempt_as_a_member
