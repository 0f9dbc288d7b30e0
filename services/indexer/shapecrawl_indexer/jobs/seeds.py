"""An operator's seeds travel inside commands, since `index.commands` is the topic that never expires."""

from shapecrawl_schemas.base import Event
from shapecrawl_schemas.crawls import Command


def unwrap_seed(event: Event) -> Event:
    """The discovery that a command carries. Any other event is returned as it is."""
    if isinstance(event, Command) and event.action == "requeue" and event.seed:
        return event.seed
    return event
