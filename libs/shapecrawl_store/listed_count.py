"""The number of listed images, kept as they come and go so that nobody has to count the listings.

A listing and a count cannot be written together. So the count first names the images that are about to
turn, and whoever reads it looks those up. It is thus exact wherever a writer was killed.
"""

from collections.abc import Collection, Mapping

from shapecrawl_store.interface import Change, In, Store, scan
from shapecrawl_store.tables.images import LISTED_COUNTS, LISTINGS, ListedCountRow, ListingRow

_INHERITED = "inherited"


async def count_listed(store: Store) -> int:
    rows = [row async for batch in scan(store, LISTED_COUNTS) for row in batch]
    return sum((await _settled(store, rows)).values())


async def note_turning(store: Store, turning: Mapping[int, Collection[ListingRow]]) -> bool:
    """Settles what these partitions noted last, and notes the listings as they stand before they turn.

    False if another indexer has written one of the counts meanwhile.
    """
    wanted = {str(partition): {row.id: row.live for row in rows} for partition, rows in turning.items()}
    rows = await store.get(LISTED_COUNTS, wanted.keys())
    if new := [ListedCountRow(key) for key in wanted if key not in rows]:
        await store.insert(LISTED_COUNTS, new)
    due = [row for row in (*rows.values(), *new) if row.turning or wanted[row.id]]
    counts = await _settled(store, due)
    changes = [
        Change(
            row.id,
            {"count": counts[row.id], "turning": wanted[row.id], "version": row.version + 1},
            {"version": row.version},
        )
        for row in due
    ]
    return await store.update(LISTED_COUNTS, changes) == len(changes)


async def inherit_count(store: Store) -> None:
    """Of the listings that an earlier release wrote. Does nothing once an indexer keeps the count."""
    live = sum((await store.count(LISTINGS, {"live": True})).values())
    # Asked afterwards, since an indexer writes its count before it turns a listing.
    if {row.id for row in await store.find(LISTED_COUNTS, {}, limit=2)} <= {_INHERITED}:
        await store.put(LISTED_COUNTS, [ListedCountRow(_INHERITED, live)])


async def _settled(store: Store, rows: Collection[ListedCountRow]) -> dict[str, int]:
    hashes = [sha256 for row in rows for sha256 in row.turning]
    found = await store.count(LISTINGS, {"id": In(hashes)}, by=["id", "live"]) if hashes else {}
    live = {sha256 for sha256, is_live in found if is_live}
    return {row.id: row.count + len(live & row.turning.keys()) - sum(row.turning.values()) for row in rows}
