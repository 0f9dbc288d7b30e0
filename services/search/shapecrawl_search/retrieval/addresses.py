"""The images at the addresses that a query names.

The word index holds only the first of an image's URLs and pages, so the store is asked as well.
"""

from collections.abc import Iterator
from itertools import chain

from shapecrawl_search.index.text_syntax import Node, Not, Text, parse
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables import CRAWLS, PAGES, RESOLUTIONS, url_id


async def images_at(store: Store, text: str) -> dict[str, list[str]]:
    """For each address in the text, the hashes of the images that have it or that its page shows."""
    tree = parse(text)
    addresses = set(_addresses(tree)) if tree else set()
    if not addresses:
        return {}
    crawls = [row.id async for rows in scan(store, CRAWLS) for row in rows]
    return {address: await _hashes(store, crawls, address) for address in addresses}


def _addresses(node: Node) -> Iterator[str]:
    if isinstance(node, Text):
        if not node.quoted and node.text.startswith(("http://", "https://")):
            yield node.text
    else:
        for part in [node.part] if isinstance(node, Not) else node.parts:
            yield from _addresses(part)


async def _hashes(store: Store, crawls: list[str], address: str) -> list[str]:
    ids = {url_id(crawl, address) for crawl in crawls}
    for page in (await store.get(PAGES, ids)).values():
        ids.update(url_id(page.crawl, url) for url in chain(page.images, *page.alternatives.values()))
    hashes: set[str] = set()
    asked: set[str] = set()
    while ids:
        asked |= ids
        rows = [row for row in (await store.get(RESOLUTIONS, ids)).values() if not row.unshown]
        hashes.update(row.sha256 for row in rows if row.sha256)
        ids = {row.via for row in rows if row.via} - asked
    return sorted(hashes)
