"""The importance that the last ranking gave to images, by which ties are broken."""

from collections.abc import Collection

from shapecrawl_store.interface import Above, Store
from shapecrawl_store.tables import LISTINGS, RANKINGS, URLS, url_id


async def any_ranked(store: Store) -> bool:
    return bool(await store.find(RANKINGS, {"ranked_at": Above(0)}, limit=1))


async def importance_of(store: Store, hashes: Collection[str]) -> dict[str, float]:
    """For each image the highest of its URLs, in any crawl. One that was never ranked has 1."""
    ids = {
        sha256: [url_id(crawl, url) for crawl in row.appearances.crawls for url in row.appearances.urls]
        for sha256, row in (await store.get(LISTINGS, hashes)).items()
    }
    rows = await store.get(URLS, [key for keys in ids.values() for key in keys])
    return {
        sha256: max((rows[key].importance for key in ids.get(sha256, ()) if key in rows), default=1)
        for sha256 in hashes
    }
