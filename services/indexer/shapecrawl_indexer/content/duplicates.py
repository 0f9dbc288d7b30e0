"""Recognising a page that the crawl already has under another URL.

Exact duplicates are found on any host. Near ones are found on the same host, among pages with the same
images: two fingerprints that differ in at most 3 bits agree in one of their 4 quarters.
"""

from collections.abc import Sequence

from shapecrawl_schemas.pages import ParsedPage
from shapecrawl_store.interface import Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import FINGERPRINTS, FingerprintRow, UrlRow

_MOST_BITS = 3


async def originals_of(store: Store, pages: Sequence[tuple[UrlRow, ParsedPage]]) -> dict[str, str | None]:
    """By row id, the URL that each page duplicates or calls its canonical one."""
    keys = {row.id: _keys(row, page) for row, page in pages}
    known = await store.get(FINGERPRINTS, {key for some in keys.values() for key in some})
    originals, new = {}, []
    for row, page in pages:
        earlier = (known[key] for key in keys[row.id] if key in known and known[key].url != row.url)
        original = next((one.url for one in earlier if _near(one.simhash, page.simhash or "")), None)
        originals[row.id] = page.canonical if page.canonical not in (None, row.url) else original
        # Only a first visit adds keys, or a page that keeps changing would pile them up.
        if originals[row.id] is None and not row.visits:
            for key in keys[row.id] - known.keys():
                known[key] = FingerprintRow(key, row.crawl, row.host, row.url, page.simhash or "")
                new.append(known[key])
    await store.insert(FINGERPRINTS, new)
    return originals


def _keys(row: UrlRow, page: ParsedPage) -> set[str]:
    if page.refusal:
        return set()
    # Paths alone, since a mirror names its own copies of the images.
    images = row_id(*sorted(image.url.split("/", 3)[-1] for image in page.images))
    keys = {row_id(row.crawl, page.title, page.text, images)} if page.text else set()
    if page.simhash:
        keys |= {
            row_id(row.crawl, row.host, images, f"{at} {page.simhash[at : at + 4]}") for at in range(0, 16, 4)
        }
    return keys


def _near(one: str, other: str) -> bool:
    return (int(one or "0", 16) ^ int(other or "0", 16)).bit_count() <= _MOST_BITS
