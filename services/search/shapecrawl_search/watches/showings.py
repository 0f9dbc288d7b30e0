"""From news to what it tells of: which listed image a page has begun to show, or which was added.

It reads sightings and resolutions themselves, since a listing holds only the first few of each.
"""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from shapecrawl_control.watches import unfinished_among
from shapecrawl_search.model.catalogue import ListedImage, rows_with
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables import (
    IMAGES,
    LISTINGS,
    RECHECKS,
    RESOLUTIONS,
    SIGHTINGS,
    Appearances,
    ResolutionRow,
    SightingRow,
)
from shapecrawl_store.tables.watches import NewsRow

_BATCH = 500
_WORDS = ("alt", "caption", "title", "nearby", "page_title", "keywords")
# An image's jobs are planned just before it is announced. One that changes all the time never looks so.
_ANNOUNCING_SECONDS = 5


@dataclass(frozen=True)
class Showing:
    listed: ListedImage
    chain: Sequence[ResolutionRow]
    """From the URL that is shown, along its redirects."""
    sighting: SightingRow | None
    """None for an added file."""

    @property
    def since(self) -> float:
        return max(self.sighting.since if self.sighting else 0, *(row.since for row in self.chain))

    @property
    def page(self) -> str:
        return self.sighting.page if self.sighting else ""

    @property
    def shared_url(self) -> str:
        first = self.chain[0]
        return first.url if first.crawl else first.path or unquote(first.url.rpartition("/")[2])

    def as_searched(self) -> ListedImage:
        """With the image's words in this crawl and this page's, and only this page's hosts and crawl."""
        seen, first, sighting = self.listed.appearances, self.chain[0], self.sighting
        if first.crawl and (seen.is_shared or first.crawl in seen.crawls):
            seen = seen.in_crawls([first.crawl])
        elif first.crawl:  # The listing does not have this crawl yet.
            seen = Appearances(reserved=seen.reserved)
        words = dict(seen.words)
        for name in _WORDS if sighting else ():
            words[name] = f"{getattr(sighting, name)} {words.get(name, '')}"
        hosts = [row.host for row in self.chain] + ([sighting.host] if sighting else [])
        here = replace(
            seen,
            urls=[*(row.url for row in self.chain), *seen.urls],
            pages=[self.page],
            crawls=[first.crawl],
            hosts=hosts,
            words=words,
            paths=seen.paths | ({} if first.crawl else {first.url: self.shared_url}),
        )
        return ListedImage(self.listed.image, here)


@dataclass
class Reading:
    """News that is neither void nor ready has to wait for the indexer."""

    unfinished: set[str]
    """The images that are still being worked on."""
    void: list[str] = field(default_factory=list)
    """The ids of the news that leads to no listed image. Should it ever, that is news again."""
    ready: list[tuple[NewsRow, ListedImage, list[ResolutionRow]]] = field(default_factory=list)


async def read_news(store: Store, news: Sequence[NewsRow]) -> Reading:
    known = await _onward(store, {row.resolution for row in news})
    chains = {row.id: _chain(row.resolution, known) for row in news}
    # Before the listings: a recheck that shows a URL again marks its listing, and only then goes.
    rechecked = {one for (one,) in await store.count(RECHECKS, {"source": In(known.keys())}, by=["source"])}
    listings = await store.get(LISTINGS, {chain[-1].sha256 for chain in chains.values() if chain})
    live = [row.id for row in listings.values() if row.live]
    # Before the images, or a result that came in between would never be looked at.
    reading, now = Reading(await unfinished_among(store, live)), time.time()
    images = await store.get(IMAGES, live)
    for row in news:
        chain = chains[row.id]
        listing = listings.get(chain[-1].sha256) if chain else None
        if listing and listing.id in images:
            if listing.announced or now - row.due > _ANNOUNCING_SECONDS:
                reading.ready.append((row, ListedImage(images[listing.id], listing.appearances), chain))
        elif not listing or not (listing.dirty or any(one.id in rechecked for one in chain)):
            reading.void.append(row.id)
    return reading


async def showings_of(store: Store, reading: Reading) -> AsyncIterator[list[Showing]]:
    """In batches, since a URL with a new content may be on a million pages."""
    sightings = await store.get(SIGHTINGS, [row.sighting for row, _, _ in reading.ready if row.sighting])
    batch: list[Showing] = []
    renewed: dict[str, tuple[ListedImage, list[ResolutionRow]]] = {}
    for row, listed, chain in reading.ready:
        if row.sighting in sightings:
            batch.append(Showing(listed, chain, sightings[row.sighting]))
        elif not chain[0].crawl:
            batch.append(Showing(listed, chain, None))
        elif not row.sighting:
            renewed[row.resolution] = listed, chain
    for source in await _leading_to(store, renewed.keys()):
        listed, chain = renewed[source.via]
        renewed[source.id] = listed, [source, *chain]
    if renewed:
        async for sighting in rows_with(store, SIGHTINGS, "resolution", list(renewed)):
            if sighting.id not in sightings:
                batch.append(Showing(*renewed[sighting.resolution], sighting))
            if len(batch) >= _BATCH:
                yield _real(batch)
                batch = []
    yield _real(batch)


async def first_shown(store: Store, showings: Iterable[Showing]) -> dict[tuple[str, str], float]:
    """By image and page, since when the page has shown it, at any URL and in any crawl.

    Under the empty page, since when the image has been anywhere.
    """
    pages: defaultdict[str, set[str]] = defaultdict(set)
    for showing in showings:
        pages[showing.listed.image.id].add(showing.page)
    if not pages:
        return {}
    ends = [row async for row in rows_with(store, RESOLUTIONS, "sha256", list(pages))]
    stamps = {row.id: (row.sha256, row.since) for row in ends}
    for source in await _leading_to(store, stamps.keys()):
        sha256, since = stamps[source.via]
        stamps[source.id] = sha256, max(since, source.since)
    found = [(row.sha256, "", row.since) for row in ends if not row.unshown]
    where = {"resolution": In(stamps.keys()), "page": In(set().union(*pages.values()))}
    for resolution, page, at in await store.count(SIGHTINGS, where, by=["resolution", "page", "since"]):
        sha256, since = stamps[resolution]
        found.append((sha256, page, max(since, at or 0)))
    return {(sha256, page): at for sha256, page, at in sorted(found, reverse=True)}


def _real(showings: Iterable[Showing]) -> list[Showing]:
    return [one for one in showings if not any(row.placeholder for row in one.chain)]


async def _onward(store: Store, ids: set[str]) -> dict[str, ResolutionRow]:
    known: dict[str, ResolutionRow] = {}
    while ids:
        rows = await store.get(RESOLUTIONS, ids)
        known |= rows
        ids = {row.via for row in rows.values() if row.via} - known.keys()
    return known


def _chain(start: str, known: dict[str, ResolutionRow]) -> list[ResolutionRow]:
    """Empty unless it ends at an image."""
    chain: list[ResolutionRow] = []
    while (row := known.get(start)) and row not in chain:
        chain.append(row)
        start = row.via
    return chain if chain and chain[-1].sha256 else []


async def _leading_to(store: Store, targets: Collection[str]) -> list[ResolutionRow]:
    """The redirects that end at these, each after its own target."""
    found, seen, ids = [], set(targets), list(targets)
    while ids:
        rows = [row async for row in rows_with(store, RESOLUTIONS, "via", ids) if row.id not in seen]
        found += rows
        ids = [row.id for row in rows]
        seen.update(ids)
    return found
