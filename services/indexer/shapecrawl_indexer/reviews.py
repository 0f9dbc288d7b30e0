"""Keeping what reviewers say of the faces that were found."""

from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.records import BadRecord
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import IMAGES, REVIEWS, ReviewRow


async def keep_review(store: Store, command: Command) -> None:
    """Unless it is a replay, or its image has left."""
    if command.review is None:
        raise BadRecord("the command holds no review")
    earlier = (await store.get(REVIEWS, [command.subject])).get(command.subject)
    if (not earlier or earlier.at < command.at) and await store.count(IMAGES, {"id": command.subject}):
        await store.put(REVIEWS, [ReviewRow(command.subject, command.review, command.at)])
