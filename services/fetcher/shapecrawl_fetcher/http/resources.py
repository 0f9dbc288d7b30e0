"""Reading the body of something that a browser asked for."""

from collections.abc import Collection

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.http.responses import Head
from shapecrawl_fetcher.http.transfer import Transfer
from shapecrawl_schemas.fetch_reasons import OptOut

_NEVER_NEEDED = ("audio/", "video/", "font/", "text/event-stream")


async def read_resource(transfer: Transfer, head: Head, limit: int, opt_outs: Collection[str]) -> bytes:
    """`opt_outs` are those of a frame. Its content becomes part of the page, where they would be lost."""
    if opt_outs:
        raise FetchOutcome("filtered", OptOut(min(opt_outs)), f"it says {min(opt_outs)}")
    media_type = head.media_type
    # Scripts fetch SVG to put it in the page. Other images are left to a task of their own.
    if media_type.startswith(_NEVER_NEEDED) or (media_type.startswith("image/") and "svg" not in media_type):
        raise FetchOutcome("filtered", "type", f"the type {media_type[:100]!r} is not given to a browser")
    if (head.length or 0) <= limit:
        body = await transfer.read(limit)
        if len(body) <= limit:
            return body
    raise FetchOutcome("filtered", "too_large", f"the body is over the limit of {limit:,} bytes")
