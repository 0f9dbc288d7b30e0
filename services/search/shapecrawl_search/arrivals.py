"""Images and pages, the newest first. Each page of them is a few look-ups in an index of the store."""

import math
from typing import NamedTuple

from shapecrawl_search.catalogue import ListedImage, look_up
from shapecrawl_store.interface import AtMost, Store, Where
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import LISTINGS, PAGES, RESOLUTIONS, PageRow


class Cursor(NamedTuple):
    """The first row of the next page."""

    at: float
    id: str


async def newest_images(
    store: Store, crawl: str | None, start: Cursor | None, limit: int
) -> tuple[list[ListedImage], Cursor | None]:
    """A crawl's images go by their URLs, so a page may be short, and one with two URLs may come again."""
    if crawl:
        resolutions, further = await _newest(store, RESOLUTIONS, {"crawl": crawl}, "at", start, limit)
        hashes = list(dict.fromkeys(row.sha256 for row in resolutions))
    else:
        listings, further = await _newest(store, LISTINGS, {"live": True}, "changed_at", start, limit)
        hashes = [row.id for row in listings]
    listed = await look_up(store, hashes)
    return [listed[sha256] for sha256 in hashes if sha256 in listed], further


async def newest_pages(
    store: Store, crawl: str, matching: bool, start: Cursor | None, limit: int
) -> tuple[list[PageRow], Cursor | None]:
    where = {"crawl": crawl, "matches": True} if matching else {"crawl": crawl}
    return await _newest(store, PAGES, where, "at", start, limit)


async def _newest(
    store: Store, table: Table[R], where: Where, stamp: str, start: Cursor | None, limit: int
) -> tuple[list[R], Cursor | None]:
    order = [f"-{stamp}", "-id"]
    rows: list[R] = []
    if start:
        tied = {**where, stamp: start.at, "id": AtMost(start.id)}
        rows = await store.find(table, tied, order=order, limit=limit + 1)
        where = {**where, stamp: AtMost(math.nextafter(start.at, -math.inf))}
    rows += await store.find(table, where, order=order, limit=limit + 1 - len(rows))
    return rows[:limit], Cursor(getattr(rows[limit], stamp), rows[limit].id) if len(rows) > limit else None
