"""Records that a service could not handle."""

from pydantic import Field

from shapecrawl_schemas.base import Event, Timestamp


class DeadLetter(Event):
    """Where a record came from and why it failed. The record's key and value are the original's."""

    topic: str
    partition: int
    offset: int
    service: str
    reason: str
    detail: str
    at: Timestamp
    headers: dict[str, str] = Field(default_factory=dict)
    """The original's headers."""

    def identity(self) -> tuple[object, ...]:
        return self.topic, self.partition, self.offset, self.service
