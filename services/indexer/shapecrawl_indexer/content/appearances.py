"""Summing up where images were seen.

Whether an image is listed, and its hosts, crawls, licences and relevance, come from all its sightings. Yet
the cost does not grow with the pages that show it: of a URL's sightings only the first few are read, and
then one for each further facet.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote

from shapecrawl_indexer.content.placeholders import placeholders_among
from shapecrawl_indexer.content.resolutions import ADDED
from shapecrawl_indexer.urls.transitions import MOST_HOPS
from shapecrawl_store.interface import Above, In, Store, Where, scan
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import (
    RESOLUTIONS,
    SIGHTINGS,
    Appearances,
    ResolutionRow,
    SightingRow,
    is_from_sitemap,
)

MOST_LISTED = 50
# So that a listing fits a MongoDB document.
_MOST_HOSTS, _MOST_LICENCES = 100_000, 500
_MOST_CHARACTERS_BY_CRAWL = 2_000_000
_MOST_CHARACTERS = 2000
_VALUES_PER_QUERY, _ROWS_PER_QUERY = 100, 150
_WORDS = ("alt", "caption", "title", "nearby", "page_title", "keywords")
_SHOWN = {"unshown": False}


@dataclass
class Survey:
    appearances: dict[str, Appearances]
    """Only for the images that have a sighting or were added by hand."""
    placeholders: set[str]
    """The images that stand in for removed pictures. Those pictures' sightings count for nothing."""
    misjudged: list[ResolutionRow]
    """Those whose `placeholder` is out of date."""


async def survey(store: Store, hashes: Collection[str]) -> Survey:
    resolutions = await _resolutions(store, "sha256", list(hashes))
    image_of = {row.id: row.sha256 for row in resolutions}
    sources = resolutions
    for _ in range(MOST_HOPS):
        sources = await _resolutions(store, "via", [row.id for row in sources if row.crawl != ADDED])
        if not sources:
            break
        image_of.update({row.id: image_of[row.via] for row in sources})
        resolutions = resolutions + sources
    seen: defaultdict[str, list[SightingRow]] = defaultdict(list)
    for sighting in await _sightings(store, [row.id for row in resolutions if row.crawl != ADDED]):
        seen[image_of[sighting.resolution]].append(sighting)
    found: defaultdict[str, list[ResolutionRow]] = defaultdict(list)
    for row in resolutions:
        found[image_of[row.id]].append(row)
    result = Survey({}, set(), [])
    for sha256, rows in found.items():
        removed = placeholders_among(rows, seen[sha256])
        result.misjudged += [row for row in rows if row.placeholder != (row.id in removed)]
        if removed:
            result.placeholders.add(sha256)
        sightings = [one for one in seen[sha256] if one.resolution not in removed]
        if sightings or any(row.crawl == ADDED for row in rows):
            result.appearances[sha256] = _whole_summary(rows, sightings)
    return result


def _whole_summary(resolutions: Sequence[ResolutionRow], sightings: Sequence[SightingRow]) -> Appearances:
    """With each crawl's own part, which is all that a token for that crawl may see."""
    whole, room = _summary(resolutions, sightings), _MOST_CHARACTERS_BY_CRAWL
    for crawl in whole.crawls if whole.is_shared else ():
        part = _summary(
            [row for row in resolutions if row.crawl == crawl],
            [one for one in sightings if one.crawl == crawl],
        )
        room -= len(repr(part))
        if room < 0:
            break
        whole.by_crawl[crawl] = part
    return whole


def _summary(resolutions: Sequence[ResolutionRow], sightings: Sequence[SightingRow]) -> Appearances:
    shown = _shown(resolutions, sightings)
    urls = _distinct(row.url for row in shown)
    texts = {name: [getattr(sighting, name) for sighting in sightings] for name in _WORDS}
    texts["caption"] += [row.caption for row in shown]
    words = {name: " ".join(_distinct(found))[:_MOST_CHARACTERS] for name, found in texts.items()}
    added = {row.url: row.path or unquote(row.url.rpartition("/")[2]) for row in shown if row.crawl == ADDED}
    scores = [*(one.relevance for one in sightings), *(row.score for row in shown)]
    return Appearances(
        urls=urls,
        pages=_distinct(sighting.page for sighting in sightings),
        crawls=_distinct((row.crawl for row in shown), most=None),
        hosts=_distinct((row.host for rows in (shown, sightings) for row in rows), _MOST_HOSTS),
        licences=_distinct(sighting.licence for sighting in sightings),
        licensing=_licensing([one for one in sightings if not one.listed]),
        reserved=_distinct(
            word for rows in (shown, sightings) for row in rows for word in row.reserved or ()
        ),
        paths={url: added[url] for url in urls if url in added},
        words={name: text for name, text in words.items() if text},
        relevance=max((score for score in scores if score is not None), default=None),
    )


def _shown(resolutions: Sequence[ResolutionRow], sightings: Sequence[SightingRow]) -> list[ResolutionRow]:
    """Those that were added or sighted, and those that these redirect to."""
    by_id = {row.id: row for row in resolutions}
    reached = {row.id for row in resolutions if row.crawl == ADDED} | {one.resolution for one in sightings}
    onward = reached
    while onward := {by_id[one].via for one in onward if by_id[one].via} - reached:
        reached = reached | onward
    return [row for row in resolutions if row.id in reached]


def _licensing(sightings: Sequence[SightingRow]) -> dict[str, str]:
    """A sitemap that names no licence says nothing against the page's own."""
    telling = [one for one in sightings if one.licence or not is_from_sitemap(one)] or sightings
    pages: dict[str, str] = {}
    for licence, page in sorted((one.licence, one.page) for one in telling):
        if len(pages) < _MOST_LICENCES:
            pages.setdefault(licence, page)
    return pages


def _distinct(values: Iterable[str], most: int | None = MOST_LISTED) -> list[str]:
    return sorted(set(filter(None, values)))[:most]


async def _resolutions(store: Store, field: str, values: Sequence[str]) -> list[ResolutionRow]:
    async def all_of(value: str) -> list[ResolutionRow]:
        return [row async for rows in scan(store, RESOLUTIONS, {field: value, **_SHOWN}) for row in rows]

    return await _of_each(store, RESOLUTIONS, field, values, _SHOWN, all_of)


async def _sightings(store: Store, resolutions: Sequence[str]) -> list[SightingRow]:
    rows = await _of_each(store, SIGHTINGS, "resolution", resolutions, {}, partial(_by_facet, store))
    # The same choice however they were read, or a summary would change for no reason.
    chosen: defaultdict[str, list[SightingRow]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row.facet, row.id)):
        kept = chosen[row.resolution]
        if len(kept) < MOST_LISTED or kept[-1].facet != row.facet:
            kept.append(row)
    return [row for kept in chosen.values() for row in kept]


async def _by_facet(store: Store, resolution: str) -> list[SightingRow]:
    """Each batch skips the rest of the facet in which the last one ended."""
    sightings: list[SightingRow] = []
    while True:
        where = {"resolution": resolution, **({"facet": Above(sightings[-1].facet)} if sightings else {})}
        batch = await store.find(SIGHTINGS, where, order=["facet", "id"], limit=MOST_LISTED)
        sightings += batch
        if len(batch) < MOST_LISTED:
            return sightings


async def _of_each(
    store: Store,
    table: Table[R],
    field: str,
    values: Sequence[str],
    where: Where,
    of_one: Callable[[str], Awaitable[list[R]]],
) -> list[R]:
    """Many values to a query, in their order. One that fills the rest of an answer is read by itself."""
    waiting, found = sorted(set(values)), list[R]()
    while some := waiting[:_VALUES_PER_QUERY]:
        rows = await store.find(table, {field: In(some), **where}, order=[field], limit=_ROWS_PER_QUERY)
        last = some[-1]
        if len(rows) == _ROWS_PER_QUERY:
            last = getattr(rows[-1], field)
            rows = [row for row in rows if getattr(row, field) != last] + await of_one(last)
        found += rows
        del waiting[: bisect_right(waiting, last)]
    return found
