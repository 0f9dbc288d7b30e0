"""The error for a model that cannot be had."""

from shapecrawl_schemas.errors import ShapecrawlError


class ModelError(ShapecrawlError):
    """A model cannot be downloaded or loaded. The message says what to do, and no image is at fault."""
