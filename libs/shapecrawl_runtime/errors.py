"""The errors that cross package boundaries."""


class ShapecrawlError(Exception):
    """A fault whose message is meant for the person who runs the command."""


class Unavailable(ShapecrawlError):
    """Kafka or the store cannot do its job right now. Services wait and try again."""
