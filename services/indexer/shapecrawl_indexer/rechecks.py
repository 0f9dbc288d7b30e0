"""Keeping an image URL's row in step with what other indexers did to its sightings and to its image.

Only a URL's owner writes its row and its resolution, so the others leave it a recheck in the store. A
recheck says only "look", so repeats and their order do no harm. It stays until a look changes nothing:
whoever adds a sighting meanwhile either is seen by that look, or sees the row as unshown and asks again.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from shapecrawl_indexer.admission import Admission
from shapecrawl_indexer.content.fallbacks import tell_pages
from shapecrawl_indexer.content.files import release_arrivals
from shapecrawl_indexer.content.inlines import release_inlines
from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.content.resolutions import Resolutions
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.recrawl.scheduler import Revisits
from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.seen import Seen
from shapecrawl_indexer.urls.transitions import REMOVED
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_store.interface import Above, In, Store, Where
from shapecrawl_store.removals import removed_among
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import (
    HOSTS,
    IMAGES,
    PAGES,
    RECHECKS,
    RESOLUTIONS,
    SIGHTINGS,
    URLS,
    RecheckRow,
    ResolutionRow,
    UrlRow,
)
from shapecrawl_web.urls import host_of

BATCH = 200


class Rechecks:
    def __init__(
        self, crawl_db: CrawlDb, admission: Admission, revisits: Revisits, crawls: CrawlConfigs
    ) -> None:
        self._revisits = revisits
        self._crawl_db = crawl_db
        self._store = crawl_db.store
        self._admission = admission
        self._crawls = crawls
        self._resolutions = Resolutions(crawl_db.store)
        self._last_purge = 0.0

    async def advance(self) -> int:
        """One batch, the longest waiting first. Returns its size."""
        await self._notice_purges()
        asked = await self._store.find(RECHECKS, {"slot": self._crawl_db.shard}, order=["at"], limit=BATCH)
        if asked:
            if turned := [one.source for one in asked if one.turned]:
                await tell_pages(self._store, turned)
            changed = await self._look([one for one in asked if not one.turned])
            for at in {one.at for one in asked}:
                done = [one.id for one in asked if one.at == at and one.source not in changed]
                await self._store.delete(RECHECKS, {"id": In(done), "at": at})
        return len(asked)

    async def _notice_purges(self) -> None:
        """A purge deletes rows at any indexer, so the links that we saw lately may be new again."""
        where = {"purged_at": Above(self._last_purge)}
        for host in await self._store.find(HOSTS, where, order=["-purged_at"], limit=1):
            self._last_purge, self._admission.seen = host.purged_at, Seen()

    async def _look(self, asked: Sequence[RecheckRow]) -> set[str]:
        """Returns the ids of the rows that it changed."""
        stored = await self._store.get(URLS, {one.source for one in asked})
        rows = {row.id: row for row in stored.values() if row.crawl not in self._crawls.deleted}
        images = [row.id for row in rows.values() if row.kind == "image" and not row.seed]
        unshown = set(images) - await _named_in(self._store, SIGHTINGS, "resolution", images, {})
        unshown -= await _named_in(self._store, RESOLUTIONS, "via", unshown, {"unshown": False})
        resolutions = await self._store.get(RESOLUTIONS, rows.keys())
        await self._crawl_db.hosts.load(row.host for row in rows.values())

        for host in {one.purged for one in asked if one.purged}:
            doomed = [rows.pop(one.source) for one in asked if one.purged == host and one.source in unshown]
            unshown -= {row.id for row in doomed}
            await self._delete(doomed, [resolutions.pop(r.id) for r in doomed if r.id in resolutions], host)

        hashes = {one.sha256 for one in resolutions.values() if one.sha256}
        present = {sha256 for (sha256,) in await self._store.count(IMAGES, {"id": In(hashes)}, by=["id"])}
        dangling = {one.id: one for one in resolutions.values() if one.sha256 in hashes - present}
        once_removed = {row.content_hash or "" for row in rows.values() if row.reason == REMOVED}
        removed = await removed_among(self._store, hashes | once_removed)
        let_in = {
            row.id for row in rows.values() if row.state == "filtered" and row.content_hash not in removed
        }
        pairs = []
        for row in rows.values():
            new = _without_traces(row, {one.purged for one in asked if one.source == row.id})
            if row.id in dangling and dangling[row.id].sha256 in removed:
                new = transitions.copy_removed(new, dangling[row.id].sha256)
            elif row.id in dangling or (row.reason == REMOVED and row.id in let_in):
                new = transitions.copy_discarded(new)
            elif row.id in resolutions and resolutions[row.id].placeholder != row.placeholder:
                new = replace(new, placeholder=not row.placeholder)
            new = self._shown_or_not(new, unshown=row.id in unshown)
            if new != row:
                pairs.append((row, new))
        await self._crawl_db.change(pairs)
        await release_inlines(self._store, (new for _, new in pairs if new.unshown))
        self._retire([new for _, new in pairs if new.unshown or new.id in dangling])
        await self._resolutions.delete(dangling.values())
        kept = [one for one in resolutions.values() if one.id not in dangling]
        await self._resolutions.turn([one for one in kept if one.unshown != (one.id in unshown)])
        pages = await self._store.get(PAGES, [row.id for row in rows.values() if row.kind == "page"])
        await self._admission.fall_back(pages.values(), self._crawls)
        return {row.id for row, _ in pairs}

    async def _delete(self, rows: Sequence[UrlRow], resolutions: Sequence[ResolutionRow], host: str) -> None:
        """URLs that only a purged host showed. Rows go last, since a repeat finds the rest by them."""
        await Resolutions(self._store, Marks(self._store, grace=False, purged=host)).delete(resolutions)
        await self._crawl_db.remove(rows)
        await release_arrivals(self._store, {"source": In([row.id for row in rows])})
        self._retire(rows)
        self._admission.seen = Seen()

    def _shown_or_not(self, row: UrlRow, *, unshown: bool) -> UrlRow:
        if row.state == "skipped" or row.unshown == unshown:
            return row
        if unshown:
            return transitions.unshown(row)
        return transitions.shown_again(row, self._crawls.current(row.crawl).settings.min_revisit)

    def _retire(self, rows: Sequence[UrlRow]) -> None:
        self._revisits.retire(rows)
        self._crawl_db.hosts.forget_answers(rows)


def _without_traces(row: UrlRow, purged: Collection[str]) -> UrlRow:
    if row.page and host_of(row.page) in purged:
        row = replace(row, page=None, text="")
    if row.duplicate_of and host_of(row.duplicate_of) in purged:
        row = replace(row, duplicate_of=None)
    return row


async def _named_in(
    store: Store, table: Table[R], field: str, values: Collection[str], where: Where
) -> set[str]:
    """The values that some row has in this field, at a cost that does not grow with how many rows have."""
    found: set[str] = set()
    while left := set(values) - found:
        rows = await store.find(table, {field: In(left), **where}, limit=2 * BATCH)
        found.update(getattr(row, field) for row in rows)
        if len(rows) < 2 * BATCH:
            break
    return found
