"""The error that makes a service wait."""

from shapecrawl_schemas.errors import ShapecrawlError


class Unavailable(ShapecrawlError):
    """Kafka or the store cannot do its job right now. Services wait and try again."""


class PassingOutage(Unavailable):
    """A server is away, and nobody need change anything here. The embedded mode too waits for it."""
