"""Fetching only a sample of the images that words do not keep, and more as their section yields.

A section is a folder of pages. The images outside its sample wait in `reserve`, and are fetched when the
crawl has nothing else to do. Only after many verdicts against a section are they left out, as `not_sampled`.
One wanted picture brings those back into the reserve. Each earns its section a few more fetches at once, so a
gallery opens quickly, while a stray picture or a wrong verdict costs little.
"""

from collections.abc import Sequence
from dataclasses import replace

from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.sight.rules import Eye
from shapecrawl_indexer.urls import transitions
from shapecrawl_store.interface import In, Where
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import URLS, UrlRow
from shapecrawl_store.tables.sight import SECTIONS, SectionRow
from shapecrawl_web.urls import folder_of

FIRST, ONE_IN, BARREN_AFTER = 2, 8, 30
EARNED_BY_A_HIT = 3
_BATCH = 500
_PUT_OFF = In(["reserve", "unsampled"])


class Sampler:
    def __init__(self, crawl_db: CrawlDb) -> None:
        self._crawl_db = crawl_db
        self._store = crawl_db.store

    async def put_off(self, eye: Eye, rows: Sequence[UrlRow]) -> set[str]:
        """Of one crawl's rows that are about to go out, the ids of those that it has kept back."""
        if not eye.samples:
            return set()
        rows = [row for row in rows if row.kind == "image" and not row.visits and eye.must_see(row)]
        rows = [row for row in rows if row.section != _section_id(eye, row)]
        sections, pairs = await self._sections(eye, rows), []
        for row in rows:
            section = sections[_section_id(eye, row)]
            new = replace(row, section=section.id)
            beyond_sample = not _is_in_sample(section, row)
            if beyond_sample and section.earned:
                section.earned -= 1
            elif beyond_sample:
                pairs.append((row, transitions.put_off(new, for_good=_is_barren(section))))
            section.met, section.page = section.met + 1, row.page or ""
        await self._store.put(SECTIONS, list(sections.values()))
        await self._crawl_db.change(pairs)
        return {row.id for row, _ in pairs}

    async def note(self, eye: Eye, verdicts: Sequence[tuple[UrlRow, bool]]) -> None:
        sections = await self._sections(eye, [row for row, _ in verdicts])
        for row, wanted in verdicts:
            section = sections[_section_id(eye, row)]
            if wanted:  # Before that is stored, so that a crash repeats it.
                await self._reward(section)
            section.judged, section.wanted = section.judged + 1, section.wanted + wanted
        await self._store.put(SECTIONS, list(sections.values()))

    async def _reward(self, section: SectionRow) -> None:
        own = {"crawl": section.crawl, "host": section.host, "section": section.id}
        while _is_barren(section) and (
            rows := await self._store.find(URLS, {"queue": "unsampled", **own}, limit=_BATCH)
        ):
            await self._crawl_db.change(
                [(row, transitions.put_off(transitions.admitted(row), for_good=False)) for row in rows]
            )
        # A section with fetches to spare has nothing in reserve, and a look would read all its host's.
        most = 0 if section.earned else EARNED_BY_A_HIT
        rows = await self._store.find(URLS, {"queue": "reserve", **own}, limit=most)
        await self._crawl_db.change([(row, transitions.admitted(row)) for row in rows])
        section.earned += EARNED_BY_A_HIT - len(rows)

    async def bring_back(self, where: Where) -> None:
        while rows := await self._store.find(URLS, {"queue": _PUT_OFF, **where}, limit=_BATCH):
            await self._crawl_db.change([(row, transitions.admitted(row)) for row in rows])

    async def draw_on_reserve(self, crawl: str) -> bool:
        """Returns whether there was any."""
        where = {"queue": "reserve", "crawl": crawl, "slot": self._crawl_db.shard}
        rows = await self._store.find(URLS, where, order=["due"], limit=BARREN_AFTER)
        barren = {
            one.id
            for one in (await self._store.get(SECTIONS, {row.section for row in rows})).values()
            if _is_barren(one)
        }
        await self._crawl_db.change(
            [
                (
                    row,
                    transitions.put_off(row, for_good=True)
                    if row.section in barren
                    else transitions.admitted(row),
                )
                for row in rows
            ]
        )
        return bool(rows)

    async def _sections(self, eye: Eye, rows: Sequence[UrlRow]) -> dict[str, SectionRow]:
        fresh = {(key := _section_id(eye, row)): SectionRow(key, row.crawl, row.host) for row in rows}
        return fresh | await self._store.get(SECTIONS, fresh.keys()) if fresh else {}


def _section_id(eye: Eye, row: UrlRow) -> str:
    """With the image's host, so that a section has one owner."""
    return row_id(row.crawl, eye.subject_id, row.host, folder_of(row.page or row.url))


def _is_barren(section: SectionRow) -> bool:
    return not section.wanted and section.judged >= BARREN_AFTER


def _is_in_sample(section: SectionRow, row: UrlRow) -> bool:
    # Each page gets a look, since that is what a strategy learns from.
    opens_page = section.page != (row.page or "") and not _is_barren(section)
    return section.met < FIRST or opens_page or section.met % ONE_IN == ONE_IN - 1
