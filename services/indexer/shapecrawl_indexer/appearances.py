"""Summing up where images were seen, at a cost that does not grow with how often."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from shapecrawl_indexer.contents import ADDED
from shapecrawl_indexer.visits import MOST_HOPS
from shapecrawl_store.interface import In, Store
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import RESOLUTIONS, SIGHTINGS, Appearances, ResolutionRow, SightingRow

MOST_LISTED = 50
_MOST_CHARACTERS = 2000
_WORDS = ("alt", "caption", "title", "nearby", "page_title", "keywords")


async def appearances_of(store: Store, hashes: Collection[str]) -> dict[str, Appearances]:
    """Only for the images that have a sighting or were added by hand."""
    resolutions = await _first_of_each(store, RESOLUTIONS, "sha256", list(hashes))
    image_of = {row.id: row.sha256 for row in resolutions}
    sources = resolutions
    for _ in range(MOST_HOPS):
        targets = [row.id for row in sources if row.crawl != ADDED]
        if not (sources := await _first_of_each(store, RESOLUTIONS, "via", targets)):
            break
        image_of.update({row.id: image_of[row.via] for row in sources})
        resolutions = resolutions + sources
    crawled = [row.id for row in resolutions if row.crawl != ADDED]
    seen: defaultdict[str, list[SightingRow]] = defaultdict(list)
    for sighting in await _first_of_each(store, SIGHTINGS, "resolution", crawled):
        seen[image_of[sighting.resolution]].append(sighting)
    found: defaultdict[str, list[ResolutionRow]] = defaultdict(list)
    for row in resolutions:
        found[image_of[row.id]].append(row)
    return {
        sha256: _summary(rows, seen[sha256])
        for sha256, rows in found.items()
        if seen[sha256] or any(row.crawl == ADDED for row in rows)
    }


def _summary(resolutions: Sequence[ResolutionRow], sightings: Sequence[SightingRow]) -> Appearances:
    sighted = {sighting.resolution for sighting in sightings}
    targets = {row.via for row in resolutions}
    shown = [row for row in resolutions if row.crawl == ADDED or row.id in sighted or row.id in targets]
    words = {
        name: " ".join(_distinct(getattr(sighting, name) for sighting in sightings))[:_MOST_CHARACTERS]
        for name in _WORDS
    }
    return Appearances(
        urls=_distinct(row.url for row in shown),
        pages=_distinct(sighting.page for sighting in sightings),
        crawls=_distinct(row.crawl for row in shown),
        hosts=_distinct(row.host for rows in (shown, sightings) for row in rows),
        licences=_distinct(sighting.licence for sighting in sightings)[:5],
        words={name: text for name, text in words.items() if text},
        relevance=max((one.relevance for one in sightings if one.relevance is not None), default=None),
    )


def _distinct(values: Iterable[str]) -> list[str]:
    return sorted(set(filter(None, values)))[:MOST_LISTED]


async def _first_of_each(store: Store, table: Table[R], field: str, values: Sequence[str]) -> list[R]:
    """For each value its first rows by id. One query, halved only where a value has very many."""
    if len(values) <= 1:
        return await store.find(table, {field: values[0]}, order=["id"], limit=MOST_LISTED) if values else []
    limit = MOST_LISTED + 4 * len(values)
    rows = await store.find(table, {field: In(values)}, limit=limit)
    if len(rows) == limit:
        halves = values[: len(values) // 2], values[len(values) // 2 :]
        return [row for half in halves for row in await _first_of_each(store, table, field, half)]
    groups: defaultdict[str, list[R]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.id):
        groups[getattr(row, field)].append(row)
    return [row for group in groups.values() for row in group[:MOST_LISTED]]
