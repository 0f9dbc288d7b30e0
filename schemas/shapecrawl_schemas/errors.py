"""The error that every package may raise."""


class ShapecrawlError(Exception):
    """A fault whose message is meant for the person who runs the command."""
