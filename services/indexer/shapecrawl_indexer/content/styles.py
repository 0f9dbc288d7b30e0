"""Giving each page the images of the style sheets that it uses. Every write bears repeating.

A page and its sheets arrive in any order, and may have different owners. Whoever has written either reads
the other, brings the page's sightings in line, and looks again until nothing is left to change. So of two
indexers that write the two halves at once, one sees both.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from shapecrawl_indexer.content import sightings
from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.content.sightings import Sightings
from shapecrawl_indexer.urls import outlinks
from shapecrawl_indexer.urls.candidates import Candidate
from shapecrawl_indexer.urls.losses import Result
from shapecrawl_indexer.urls.transitions import MOST_HOPS, is_same_page
from shapecrawl_schemas.pages import ParsedPage
from shapecrawl_schemas.styles import Sheet, StyleRule
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.interface import Change, In, Store, scan
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import UrlRow, url_id
from shapecrawl_store.tables.styles import SHEET_USES, SHEETS, STYLED, SheetRow, SheetUseRow, StyledRow
from shapecrawl_web.styles import applying

MAX_IMAGES = 500
"""That a page gets from its sheets."""
MAX_SHEETS = 300
"""Of a page, with all their imports."""
_MOST_LOOKS = 10

Found = defaultdict[str, list[Candidate]]


class Styles:
    def __init__(self, store: Store, found: Found) -> None:
        """The sheets and images to fetch are added to `found`, by crawl."""
        self._store = store
        self._found = found

    async def put(self, results: Sequence[tuple[UrlRow, Result]]) -> None:
        """Results that are believed."""
        pages = [(row, one) for row, one in results if isinstance(one, ParsedPage) and one.kind == "page"]
        await self._put_pages(pages)
        await self._put_sheets([sheet for row, one in results if (sheet := self._sheet_row(row, one))])

    async def withdraw(self, rows: Sequence[UrlRow], *, grace: bool) -> None:
        styled = await self._store.get(STYLED, [row.id for row in rows if row.kind == "page"])
        await self._forget(styled.values(), grace)
        await self._put_sheets([SheetRow(row.id, row.crawl, row.host) for row in rows if row.sheet])

    async def _put_pages(self, pages: Sequence[tuple[UrlRow, ParsedPage]]) -> None:
        stored = await self._store.get(STYLED, [row.id for row, _ in pages])
        changed = []
        for row, page in pages:
            old = stored.get(row.id)
            if page.styles and page.styles.sheets:
                new = _styled_row(row, page, old)
                self._found[row.crawl].extend(_sheet(url, row, hops=0) for url in new.sheets)
                changed += [new] if new != old else []
            elif old:
                await self._forget([old], grace=not (page.styles and page.styles.refusal))
        if changed:
            await self._store.put(STYLED, changed)
        # Also those that have not changed, since this may be the repeat after a crash.
        await self._settle([row.id for row, page in pages if page.styles], {row.id for row in changed})

    def _sheet_row(self, row: UrlRow, result: Result) -> SheetRow | None:
        if not row.sheet:
            return None
        if isinstance(result, ParsedPage) and not is_same_page(row, result):
            sheet = result.sheet or Sheet()
            # Counted as hops, so that imports of imports end.
            imports = sheet.imports if row.hops < MOST_HOPS else []
            self._found[row.crawl].extend(_sheet(url, row, row.hops + 1) for url in imports)
            return SheetRow(row.id, row.crawl, row.host, sheet.rules, imports)
        if isinstance(result, UrlStatus) and result.outcome == "redirected":
            target = outlinks.target_of(row.url, result.location)
            return SheetRow(row.id, row.crawl, row.host, imports=[target] if target else [])
        return None

    async def _put_sheets(self, sheets: Sequence[SheetRow]) -> None:
        if not sheets:
            return
        await self._store.put(SHEETS, sheets)
        themes: set[str] = set()
        for sheet in sheets:
            async for uses in scan(self._store, SHEET_USES, {"sheet": sheet.id}):
                themes.update(use.theme for use in uses)
        for theme in themes:
            async for pages in scan(self._store, STYLED, {"theme": theme}):
                await self._settle([page.id for page in pages], ())

    async def _forget(self, pages: Collection[StyledRow], grace: bool) -> None:
        if pages:
            dropped = [sightings.by_sheet(page, url) for page in pages for url in page.images]
            await Sightings(self._store, Marks(self._store, grace)).delete(dropped)
            await self._store.delete(STYLED, {"id": In([page.id for page in pages])})

    async def _settle(self, ids: Sequence[str], reworded: Collection[str]) -> None:
        """The sightings of those that are `reworded` are written even if they exist."""
        written: dict[str, StyledRow] = {}
        for look in range(_MOST_LOOKS):
            if not ids:
                return
            pages = await self._store.get(STYLED, ids)
            # What was written for a page that has left meanwhile has to go too.
            pages |= {
                id: replace(written[id], sheets=[], theme="") for id in ids if id in written.keys() - pages
            }
            rules = await self._rules_by_theme(pages.values())
            gained, lost, changes = [], [], []
            for page in pages.values():
                shown = {rule.url: rule for rule in applying(rules[page.theme], page.names) if rule.url}
                images = list(shown)[:MAX_IMAGES]
                if not look or images != page.images:
                    self._found[page.crawl].extend(_image(shown[url], page) for url in images)
                kept = set(page.images) if look or page.id not in reworded else set()
                had = {*page.images, *written.get(page.id, page).images}
                if kept != set(images) or had != kept:
                    gained += [sightings.by_sheet(page, url) for url in images if url not in kept]
                    lost += [sightings.by_sheet(page, url) for url in had.difference(images)]
                    changes.append(Change(page.id, {"images": images}))
                    written[page.id] = replace(page, images=images)
            if changes:
                await Sightings(self._store).put(gained)
                await Sightings(self._store).delete(lost)
                await self._store.update(STYLED, changes)
            ids = [change.id for change in changes]

    async def _rules_by_theme(self, pages: Collection[StyledRow]) -> dict[str, list[StyleRule]]:
        return {theme: await self._rules_of(one) for theme, one in {one.theme: one for one in pages}.items()}

    async def _rules_of(self, page: StyledRow) -> list[StyleRule]:
        rules: list[StyleRule] = []
        met, urls = set(page.sheets), page.sheets
        while urls:
            ids = [url_id(page.crawl, url) for url in urls]
            # Before they are read, so that a sheet that comes later finds these pages.
            uses = [SheetUseRow(row_id(page.theme, id), page.crawl, page.host, page.theme, id) for id in ids]
            await self._store.insert(SHEET_USES, uses)
            stored = await self._store.get(SHEETS, ids)
            sheets = [stored[id] for id in ids if id in stored]
            rules += [rule for sheet in sheets for rule in sheet.rules]
            imports = dict.fromkeys(url for sheet in sheets for url in sheet.imports if url not in met)
            urls = list(imports)[: max(0, MAX_SHEETS - len(met))]
            met.update(urls)
        return rules if any(rule.url for rule in rules) else []


def refuses_images(result: Result) -> bool:
    """An opt-out counts even if the rest of the page is in doubt."""
    return isinstance(result, ParsedPage) and bool(result.styles and result.styles.refusal)


def _styled_row(row: UrlRow, page: ParsedPage, old: StyledRow | None) -> StyledRow:
    assert page.styles
    sheets = page.styles.sheets
    # Some sites put the time in a sheet's URL, which would make a new sheet of it at each visit.
    if old and is_same_page(row, page) and _paths(sheets) == _paths(old.sheets):
        sheets = old.sheets
    return StyledRow(
        row.id,
        row.crawl,
        row.host,
        row.url,
        theme=row_id(row.crawl, row.host, *sheets),
        sheets=sheets,
        names=page.styles.names,
        depth=row.depth,
        title=page.title,
        keywords=" ".join(page.keywords),
        relevance=page.styles.relevance,
        images=old.images if old else [],
        reserved=page.reserved,
        licence=page.styles.licence,
    )


def _paths(urls: list[str]) -> list[str]:
    return [url.partition("?")[0] for url in urls]


def _sheet(url: str, user: UrlRow, hops: int) -> Candidate:
    """Like a sitemap, it is no page and may lie anywhere."""
    return Candidate(url, "sitemap", depth=user.depth, priority=1, hops=hops, page=user.url, sheet=True)


def _image(rule: StyleRule, page: StyledRow) -> Candidate:
    depth = page.depth + 1
    priority = -depth if page.relevance is None else page.relevance
    return Candidate(rule.url, "image", depth=depth, priority=priority, page=page.url, written=rule.written)
