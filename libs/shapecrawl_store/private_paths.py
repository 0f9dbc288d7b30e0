"""An added file's URL names its owner's folders. Others see its path from the added folder down."""

from collections.abc import Iterable
from urllib.parse import unquote

from shapecrawl_store.tables import Appearances


def shared_urls(urls: Iterable[str], seen: Appearances) -> list[str]:
    """A file whose path is not known goes by its name."""
    shared = (
        (seen.paths.get(url) or unquote(url.rpartition("/")[2])) if url.startswith("file:") else url
        for url in urls
    )
    return list(dict.fromkeys(shared))
