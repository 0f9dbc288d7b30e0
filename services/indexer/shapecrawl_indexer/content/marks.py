"""Telling the owners of images and of URLs, through the store, that something about them has changed.

Whoever writes a sighting or a resolution then looks for the image at its other end and marks that image's
listing as dirty. So of two indexers that write the two halves at once, one sees both. Before a deletion the
marks are set too, since after it a crash would leave nothing to find them by.
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from shapecrawl_indexer.urls.transitions import MOST_HOPS
from shapecrawl_store.interface import Change, In, Store, Where
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import LISTINGS, RECHECKS, RESOLUTIONS, URLS, RecheckRow, ResolutionRow, UrlRow


@dataclass(frozen=True)
class Marks:
    store: Store
    grace: bool = True
    """Whether an image that the change leaves unlisted keeps its file for a while."""
    purged: str = ""
    """The host whose purge is the cause."""

    async def dirty(self, hashes: Collection[str], **fields: bool) -> None:
        mark = {"dirty": time.time_ns(), **fields, **({} if self.grace else {"no_grace": True})}
        await self.store.update(LISTINGS, [Change(sha256, mark) for sha256 in hashes])

    async def images_of(self, resolutions: Collection[ResolutionRow]) -> set[str]:
        hashes = set()
        for _ in range(MOST_HOPS + 1):
            hashes |= {row.sha256 for row in resolutions if row.sha256}
            onward = {row.via for row in resolutions if row.via}
            if not onward:
                break
            resolutions = (await self.store.get(RESOLUTIONS, onward)).values()
        return hashes

    async def shown(self, url_ids: Collection[str]) -> None:
        """These image URLs have gained a sighting, or a redirect to them."""
        await self._touch(url_ids, {"unshown": True})

    async def no_longer_shown(self, url_ids: Collection[str]) -> None:
        """These have lost one."""
        await self._touch(url_ids, {})

    async def recheck(self, rows: Iterable[UrlRow]) -> None:
        now = time.time_ns()
        asked = [RecheckRow(row_id(row.id, self.purged), row.id, row.slot, now, self.purged) for row in rows]
        await self.store.put(RECHECKS, asked)

    async def _touch(self, url_ids: Collection[str], worth_a_recheck: Where) -> None:
        if not url_ids:
            return
        resolutions = await self.store.get(RESOLUTIONS, url_ids)
        await self.dirty(await self.images_of(resolutions.values()))
        where = {"id": In(url_ids), "kind": "image", **worth_a_recheck}
        await self.recheck(await self.store.find(URLS, where, limit=len(url_ids)))
