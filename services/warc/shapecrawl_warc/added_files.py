"""Archives are passed on, so an added file enters one without its owner's folders and its metadata."""

from urllib.parse import quote

from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.pages import RawPage
from shapecrawl_vision.metadata import without_metadata


def shareable(event: RawPage | FoundImage, body: bytes) -> tuple[RawPage | FoundImage, bytes]:
    """What came from the web stays as it was served. Raises `ImageError`."""
    if not (isinstance(event, FoundImage) and event.url.startswith("file:")):
        return event, body
    path = quote(event.path) or event.url.rpartition("/")[2]
    return event.model_copy(update={"url": f"file:///{path}"}), without_metadata(body)
