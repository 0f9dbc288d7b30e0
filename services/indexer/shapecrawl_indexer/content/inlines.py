"""Keeping the file of an inline image from when its page is read until it has been traced.

Such an image has a URL of its own and takes the way of any other, so that limits, filters and withdrawal
hold for it. Its task carries the file, and the fetcher answers without a request.
"""

from collections.abc import Iterable, Sequence

from shapecrawl_indexer.urls.transitions import REMOVED
from shapecrawl_schemas.pages import InlineFile
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables import URLS, UrlRow, url_id
from shapecrawl_store.tables.styles import INLINES, InlineRow
from shapecrawl_web.image_urls import is_inline


async def keep_inlines(store: Store, files: Sequence[tuple[UrlRow, InlineFile]]) -> None:
    """Each with the page or sheet that holds it, whose host is also its own."""
    rows = {
        (id := url_id(row.crawl, one.url)): InlineRow(id, row.crawl, row.host, one.body) for row, one in files
    }
    if rows:
        known = await store.get(URLS, rows.keys())
        done = {row.id for row in known.values() if _is_done(row) and not row.unshown}
        await store.insert(INLINES, [row for row in rows.values() if row.id not in done])


async def inline_bodies(store: Store, rows: Iterable[UrlRow]) -> dict[str, bytes]:
    ids = [row.id for row in rows if is_inline(row.url)]
    return {row.id: row.body for row in (await store.get(INLINES, ids)).values()} if ids else {}


async def release_inlines(store: Store, rows: Iterable[UrlRow]) -> None:
    """Those that no task will need. A page that shows one anew brings its file again."""
    if ids := [row.id for row in rows if is_inline(row.url) and (row.unshown or _is_done(row))]:
        await store.delete(INLINES, {"id": In(ids)})


def _is_done(row: UrlRow) -> bool:
    return row.state == "fetched" or row.reason == REMOVED
