"""Removing all that a host gave. Every step bears repeating.

The images that its pages kept on other hosts belong to those hosts' owners, who get a recheck for each.
What other sites' own pages say of the host stays, as part of those pages.
"""

import itertools
import sys

from shapecrawl_indexer.content.discard import end_grace
from shapecrawl_indexer.content.files import release_arrivals
from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.content.resolutions import Resolutions
from shapecrawl_indexer.content.sightings import Sightings
from shapecrawl_indexer.frontier.crawl_db import note_turns
from shapecrawl_store.interface import Between, Store, scan, scan_by
from shapecrawl_store.tables import FINGERPRINTS, PAGES, RESOLUTIONS, SIGHTINGS, URLS
from shapecrawl_store.tables.sight import SECTIONS, UNJUDGED_IMAGES
from shapecrawl_store.tables.styles import INLINES, SHEET_USES, SHEETS, STYLED
from shapecrawl_store.tables.watches import MATCHES

_BATCH = 1000


async def purge_host(store: Store, host: str) -> None:
    marks = Marks(store, grace=False, purged=host)
    while sightings := await store.find(SIGHTINGS, {"host": host}, limit=_BATCH):
        await Sightings(store, marks).delete(sightings)
    while resolutions := await store.find(RESOLUTIONS, {"host": host}, limit=_BATCH):
        await Resolutions(store, marks).delete(resolutions)
    # A picture that is purged must not stay as its lesser rendition on another host.
    async for rows in scan(store, URLS, {"host": host, "kind": "image"}):
        await note_turns(store, rows)
    for table in (URLS, PAGES, FINGERPRINTS, SHEETS, STYLED, SHEET_USES, INLINES, UNJUDGED_IMAGES, SECTIONS):
        await store.delete(table, {"host": host})
    for field in ("host", "image_host"):
        await store.delete(MATCHES, {field: host})
    for field, scheme, end in itertools.product(("page", "duplicate_of"), ("http", "https"), "/:"):
        async for rows in scan_by(store, URLS, field, _starting_with(f"{scheme}://{host}{end}")):
            await marks.recheck(rows)
    await release_arrivals(store, {"host": host})
    await end_grace(store, host=host)


def _starting_with(prefix: str) -> Between:
    last = chr(sys.maxunicode)
    return Between(prefix[:-1] + chr(ord(prefix[-1]) - 1) + last, prefix + last)
