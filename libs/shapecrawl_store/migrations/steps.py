"""The steps that bring old data up to the present format. A new one goes at the end of `STEPS`.

A step is given the position that it last yielded, or "", and yields its position after each batch.
A batch may be run again after a kill, or late, when another indexer has finished the migration and
is at work. So a step must be safe to repeat, and must not overwrite what an indexer has written.
"""

import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from typing import Any, Protocol

from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_store.interface import Above, Change, In, Store, scan
from shapecrawl_store.listed_count import inherit_count
from shapecrawl_store.table import Table
from shapecrawl_store.tables import (
    ARRIVALS,
    IMAGES,
    LISTINGS,
    READY_QUEUES,
    RECHECKS,
    SIGHTINGS,
    TABLES,
    URLS,
    ArrivalRow,
    RecheckRow,
    facet_of,
)

BATCH = 1000


class Migratable(Store, Protocol):
    results_lag: float
    """Seconds by which an image's result may follow its file, across a restart."""

    async def ids(self, table: Table[Any], after: str, limit: int) -> list[str]:
        """In their order, without reading the rows."""

    async def fill_defaults(self, table: Table[Any], ids: Collection[str]) -> None:
        """Write the default into each field that these rows lack, atomically for each row."""

    async def fill_buckets(self, table: Table[Any], ids: Collection[str]) -> None:
        """Write what the indexes by owner need into these rows."""

    async def drop_index(self, table: Table[Any], index: Sequence[str]) -> None:
        """If it exists."""


Step = Callable[[Migratable, str], AsyncIterator[str]]


async def drop_replaced_indexes(store: Migratable, after: str) -> AsyncIterator[str]:
    """They are named here, so that an index which an operator has added stays."""
    replaced: list[tuple[Table[Any], tuple[str, ...]]] = [
        (SIGHTINGS, ("resolution", "id")),
        (URLS, ("crawl", "queue", "host", "-priority", "found_at")),
        (URLS, ("crawl", "state", "id")),
    ]
    for table, index in replaced:
        if (mark := " ".join((table.name, *index))) > after:
            await store.drop_index(table, index)
            yield mark


async def fill_defaults(store: Migratable, after: str) -> AsyncIterator[str]:
    """A row reads as if it had the default of a newer field, but no condition matches it so."""
    async for table, ids, mark in _batches(store, [one for one in TABLES if one.defaults], after):
        await store.fill_defaults(table, ids)
        yield mark


async def set_facets(store: Migratable, after: str) -> AsyncIterator[str]:
    async for rows in scan(store, SIGHTINGS, size=BATCH, after=after):
        changes = [Change(row.id, {"facet": facet_of(row)}, when={"facet": ""}) for row in rows]
        await store.update(SIGHTINGS, changes)
        yield rows[-1].id


async def mark_listings_dirty(store: Migratable, after: str) -> AsyncIterator[str]:
    """The indexer then sums each one up again, announces it, and notes what it lacks."""
    async for ids in _ids(store, LISTINGS, after):
        await store.update(
            LISTINGS, [Change(sha256, {"dirty": time.time_ns(), "announced": False}) for sha256 in ids]
        )
        yield ids[-1]


async def recheck_unshown_urls(store: Migratable, after: str) -> AsyncIterator[str]:
    """The indexer then retires the image URLs that no page shows."""
    async for rows in scan(store, URLS, {"kind": "image"}, size=BATCH, after=after):
        shown = await store.count(SIGHTINGS, {"resolution": In([row.id for row in rows])}, ["resolution"])
        rechecks = [
            RecheckRow(row.id, source=row.id, slot=row.slot, at=time.time_ns())
            for row in rows
            if (row.id,) not in shown
        ]
        await store.insert(RECHECKS, rechecks)
        yield rows[-1].id


async def record_unowned_files(store: Migratable, after: str) -> AsyncIterator[str]:
    """The indexer then deletes those that still have no image."""
    async for hashes in store.blobs.scan(after):
        owned = await store.count(IMAGES, {"id": In(hashes)}, ["id"])
        check_at = time.time() + store.results_lag if store.results_lag else 0
        arrivals = [
            ArrivalRow(sha256, sha256, slot_of(sha256), crawl="", host="", source="", check_at=check_at)
            for sha256 in hashes
            if (sha256,) not in owned
        ]
        await store.insert(ARRIVALS, arrivals)
        yield hashes[-1]


async def order_queues_by_due(store: Migratable, after: str) -> AsyncIterator[str]:
    """A revisit's time was kept as its priority, and what was sent ahead waited among the images."""
    async for rows in scan(store, URLS, {"queue": In(READY_QUEUES)}, size=BATCH, after=after):
        changes = []
        for row in rows:
            if row.queue != "revisits":
                fields = {"queue": "ahead" if row.ahead else row.queue, "due": row.found_at}
            else:
                fields = {"priority": 0, "due": -row.priority if row.priority < 0 else row.due}
            changes.append(Change(row.id, fields, when={"visit": row.visit, "queue": row.queue}))
        await store.update(URLS, changes)
        yield rows[-1].id


async def set_first_seen(store: Migratable, after: str) -> AsyncIterator[str]:
    """When an image was last stored is the nearest that is known."""
    async for rows in scan(store, IMAGES, size=BATCH // 5, after=after):
        unset = [row for row in rows if not row.first_seen]
        await store.update(IMAGES, [Change(row.id, {"first_seen": row.stored_at}) for row in unset])
        yield rows[-1].id


async def fill_buckets(store: Migratable, after: str) -> AsyncIterator[str]:
    """Every indexer reads a row without one, to see whether it is its own."""
    async for table, ids, mark in _batches(store, [one for one in TABLES if one.owned], after):
        await store.fill_buckets(table, ids)
        yield mark


async def count_listings(store: Migratable, after: str) -> AsyncIterator[str]:
    if not after:
        await inherit_count(store)
        yield LISTINGS.name


async def survey_visited(store: Migratable, after: str) -> AsyncIterator[str]:
    """All of them, which is more than a sample needs. Each one's next visit decides anew."""
    async for rows in scan(store, URLS, {"visits": Above(0)}, size=BATCH, after=after):
        await store.update(URLS, [Change(row.id, {"surveyed": True}) for row in rows])
        yield rows[-1].id


async def _batches(
    store: Migratable, tables: list[Table[Any]], after: str
) -> AsyncIterator[tuple[Table[Any], list[str], str]]:
    """The ids in several tables, each batch with the mark from which to go on after it."""
    name, _, last = after.partition("/")
    for table in sorted(tables, key=lambda table: table.name):
        if table.name >= name:
            async for ids in _ids(store, table, last if table.name == name else ""):
                yield table, ids, f"{table.name}/{ids[-1]}"


async def _ids(store: Migratable, table: Table[Any], after: str) -> AsyncIterator[list[str]]:
    while ids := await store.ids(table, after, BATCH):
        yield ids
        after = ids[-1]


STEPS: dict[int, Step] = {
    # Format 2. MongoDB aborts the queries that use an index when it is dropped, so that comes first.
    1: drop_replaced_indexes,
    2: fill_defaults,
    3: set_facets,
    4: mark_listings_dirty,
    5: recheck_unshown_urls,
    6: record_unowned_files,
    7: order_queues_by_due,
    8: set_first_seen,
    9: fill_buckets,
    10: count_listings,
    11: survey_visited,
}
