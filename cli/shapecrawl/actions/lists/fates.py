"""What became of each row of a list. The store is asked a batch at a time, so nothing is kept for it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from itertools import chain, islice
from typing import Literal, NamedTuple, get_args

from shapecrawl.base import terminal
from shapecrawl.inputs.lists.image_list import Entry, ImageList
from shapecrawl_indexer.urls.outlinks import target_of
from shapecrawl_indexer.urls.transitions import MOST_HOPS, REMOVED
from shapecrawl_store.interface import In, Store
from shapecrawl_store.removals import removed_among
from shapecrawl_store.tables import RESOLUTIONS, SIGHTINGS, URLS, UrlRow, url_id
from shapecrawl_store.tables.lists import list_row_id

Kind = Literal["stored", "failed", "refused", "filtered", "invalid", "waiting", "unsent"]

_BATCH_ROWS = 1000
_KINDS: dict[str, Kind] = {
    "queued": "waiting",
    "refused": "refused",
    "filtered": "filtered",
    "skipped": "filtered",
}


class Fate(NamedTuple):
    kind: Kind
    reason: str = ""
    detail: str = ""
    sha256: str | None = None


async def batches(lists: Sequence[ImageList]) -> AsyncIterator[list[Entry]]:
    entries = chain.from_iterable(one.entries() for one in lists)
    while batch := await asyncio.to_thread(lambda: list(islice(entries, _BATCH_ROWS))):
        yield batch


async def unsent(store: Store, crawl: str, entries: Sequence[Entry]) -> list[Entry]:
    """The sound rows that the crawl does not hold."""
    sound = [(list_row_id(crawl, entry.row), entry) for entry in entries if entry.url]
    held = await store.count(SIGHTINGS, {"id": In([key for key, _ in sound])}, by=["id"])
    return [entry for key, entry in sound if (key,) not in held]


async def fates_of(store: Store, crawl: str, entries: Sequence[Entry]) -> list[Fate]:
    absent = set(map(id, await unsent(store, crawl, entries)))
    ends = await _ends(store, crawl, {entry.url for entry in entries if entry.url})
    resolutions = await store.get(RESOLUTIONS, {row.id for row in ends.values()})
    removed = await removed_among(store, {row.sha256 for row in resolutions.values()})

    def fate(entry: Entry) -> Fate:
        if entry.fault:
            return Fate("invalid", detail=entry.fault)
        row = ends.get(entry.url)
        if row is None or id(entry) in absent:
            return Fate("unsent", detail="The import has not come this far, or the host was purged.")
        found = resolutions.get(row.id)
        if found and found.sha256 in removed:
            return Fate("filtered", REMOVED, "An operator removed its image for good.")
        if row.placeholder or (found and found.placeholder):
            return Fate("filtered", "placeholder", "It gives the site's stand-in for a removed picture.")
        if found and found.sha256:
            return Fate("stored", sha256=found.sha256)
        if row.state in ("fetched", "redirected"):
            return Fate("failed", "no_image", f"It leads to {row.location or row.url}, which gave no image.")
        return Fate(_KINDS.get(row.state, "failed"), row.reason, row.detail)

    return list(map(fate, entries))


async def _ends(store: Store, crawl: str, urls: set[str]) -> dict[str, UrlRow]:
    """Each URL's row, or the one where its redirects end or meet a stand-in."""
    ends: dict[str, UrlRow] = {}
    onward = {url: url_id(crawl, url) for url in urls}
    for _ in range(MOST_HOPS + 1):
        rows = await store.get(URLS, set(onward.values()))
        reached = {url: rows[key] for url, key in onward.items() if key in rows}
        ends |= reached
        onward = {
            url: url_id(crawl, target)
            for url, row in reached.items()
            if row.state == "redirected" and not row.placeholder
            if (target := target_of(row.url, row.location))
        }
        if not onward:
            break
    return ends


class Totals:
    def __init__(self) -> None:
        self._counts: Counter[tuple[Kind, str]] = Counter()

    def add(self, fates: Sequence[Fate]) -> None:
        self._counts.update((fate.kind, fate.reason) for fate in fates)

    def of(self, kind: Kind) -> int:
        return sum(rows for (found, _), rows in self._counts.items() if found == kind)

    def __str__(self) -> str:
        parts = []
        for kind in get_args(Kind):
            reasons = [
                f"{n:,} {why}" for (found, why), n in self._counts.most_common() if found == kind and why
            ]
            if self.of(kind) or kind == "stored":
                parts.append(f"{self.of(kind):,} {kind}" + (f" ({', '.join(reasons)})" if reasons else ""))
        return f"{terminal.counted(self._counts.total(), 'row')}: {', '.join(parts)}."


async def show_fates(store: Store, crawl: str, lists: Sequence[ImageList], *, as_json: bool) -> Totals:
    totals = Totals()
    async for entries in batches(lists):
        fates = await fates_of(store, crawl, entries)
        totals.add(fates)
        for entry, fate in zip(entries, fates, strict=True):
            row = entry.row
            if as_json:
                terminal.show_json(
                    {"list": row.file, "row": row.number, "line": entry.line, "url": row.url}
                    | {"caption": row.caption, "fate": fate.kind, "reason": fate.reason}
                    | {"detail": fate.detail, "sha256": fate.sha256}
                )
            else:
                cause = fate.sha256 or ": ".join(filter(None, (fate.reason, fate.detail)))
                terminal.show(f"{row.file} row {row.number}  {fate.kind:8}  {row.url}  {cause}".rstrip())
    return totals
