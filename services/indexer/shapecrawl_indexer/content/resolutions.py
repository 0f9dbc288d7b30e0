"""Storing what each image URL gave: a content, or a redirect. Every write bears repeating."""

from collections.abc import Collection, Sequence

from shapecrawl_indexer.content.marks import Marks
from shapecrawl_store.interface import Change, In, Store
from shapecrawl_store.tables import RESOLUTIONS, URLS, ResolutionRow

ADDED = ""
"""The crawl of a file that was added by hand."""


class Resolutions:
    def __init__(self, store: Store, marks: Marks | None = None) -> None:
        self._store = store
        self._marks = marks or Marks(store)

    async def put(self, rows: Sequence[ResolutionRow]) -> None:
        if not rows:
            return
        before = await self._store.get(RESOLUTIONS, [row.id for row in rows])
        # A replay must not undo what a later fetch or `add` found.
        newest = {row.id: row for row in sorted([*before.values(), *rows], key=lambda row: row.at)}
        for old in before.values():
            new = newest[old.id]
            new.placeholder = old.placeholder and (new.sha256, new.via) == (old.sha256, old.via)
        await self._let_go_of(before.values())
        await self._store.put(RESOLUTIONS, list(newest.values()))
        await self._let_go_of(before.values())
        await self._marks.shown({row.via for row in newest.values() if row.via})

    async def delete(self, rows: Collection[ResolutionRow]) -> None:
        if rows:
            await self._let_go_of(rows)
            await self._store.delete(RESOLUTIONS, {"id": In([row.id for row in rows])})
            await self._let_go_of(rows)

    async def turn(self, rows: Collection[ResolutionRow]) -> None:
        """Those that were shown no longer are, and the other way round."""
        if rows:
            await self._let_go_of(rows)
            await self._store.update(RESOLUTIONS, [Change(r.id, {"unshown": not r.unshown}) for r in rows])
            await self._let_go_of(rows)

    async def call_placeholders(self, rows: Collection[ResolutionRow]) -> None:
        """Those that were not taken for placeholders now are, and the other way round."""
        if rows:
            urls = (await self._store.get(URLS, [row.id for row in rows])).values()
            await self._marks.recheck(urls)
            changes = [
                Change(row.id, {"placeholder": not row.placeholder}, {"sha256": row.sha256, "via": row.via})
                for row in rows
            ]
            await self._store.update(RESOLUTIONS, changes)
            await self._marks.recheck(urls)

    async def _let_go_of(self, rows: Collection[ResolutionRow]) -> None:
        await self._marks.dirty({row.sha256 for row in rows if row.sha256})
        await self._marks.no_longer_shown({row.via for row in rows if row.via})
