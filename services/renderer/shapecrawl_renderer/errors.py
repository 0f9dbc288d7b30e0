"""The ways in which a page's rendering ends without a document."""

from shapecrawl_schemas.errors import ShapecrawlError


class RenderFailed(ShapecrawlError):
    pass


class ScriptsPending(RenderFailed):
    """Time ran out while scripts were on their way. Those that came are kept, so another try gets further."""
