"""Records that a service could not handle."""

from pydantic import Field

from shapecrawl_schemas.base import Event, Timestamp


class DeadLetter(Event):
    """Where a record came from and why it failed. The record's key and value are the original's."""

    topic: str
    """Without the prefix. With the next two, where the original is."""
    partition: int
    offset: int
    service: str
    reason: str
    """`bad_record`, `record_too_large`, `worker_lost` or `internal_error`. More may come."""
    detail: str
    at: Timestamp
    headers: dict[str, str] = Field(default_factory=dict)
    """The original's headers."""

    def identity(self) -> tuple[object, ...]:
        return self.topic, self.partition, self.offset, self.service
