"""Watches and their matches, as the command and the API show them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from shapecrawl_control.watches import live_watches
from shapecrawl_search.model.catalogue import Cursor, ListedImage, look_up, newest
from shapecrawl_search.retrieval.results import Result
from shapecrawl_store.interface import Store
from shapecrawl_store.tables.watches import MATCHES, WATCHES, MatchRow


class Webhook(BaseModel):
    host: str
    url: str | None = Field(description="Null for a read-only token, as is the next.")
    secret: str | None
    waiting: int = Field(description="Matches that it has not yet accepted.")
    failed: int = Field(description="Matches that were given up on.")
    problem: str = Field(description="Why the last call failed. Empty if it did not.")


class WatchSummary(BaseModel):
    name: str
    about: str
    min_score: float
    since: float
    matches: int
    webhook: Webhook | None


async def summaries(store: Store, *, owner: bool, name: str | None = None) -> list[WatchSummary]:
    """Of all watches, or only of the one with this name."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    where = {} if name is None else {"watch": name}
    for (of, delivery), count in (await store.count(MATCHES, where, by=["watch", "delivery"])).items():
        counts[of][delivery] = count
    found = []
    for row in await live_watches(store) if name is None else (await store.get(WATCHES, [name])).values():
        if watch := row.watch:
            webhook = Webhook(
                host=urlsplit(watch.webhook).hostname or "",
                url=watch.webhook if owner else None,
                secret=watch.secret if owner else None,
                waiting=counts[row.id]["pending"],
                failed=counts[row.id]["failed"],
                problem=row.problem,
            )
            found.append(
                WatchSummary(
                    name=row.id,
                    about=watch.about,
                    min_score=watch.min_score,
                    since=row.since,
                    matches=counts[row.id].total(),
                    webhook=webhook if watch.webhook else None,
                )
            )
    return found


@dataclass(frozen=True)
class Match:
    row: MatchRow
    result: Result
    """The image, with only this match's page."""

    def facts(self) -> dict[str, Any]:
        """What a search's result lacks."""
        match = self.row.match
        own = {"id": match.id, "watch": match.watch, "at": match.at, "page": match.page}
        return own | {"delivery": self.row.delivery}


async def newest_matches(
    store: Store, name: str, start: Cursor | None, limit: int
) -> tuple[list[Match], Cursor | None]:
    """Without those whose image is no longer listed, so a page may be short."""
    rows, further = await newest(store, MATCHES, {"watch": name}, "at", start, limit)
    listed = await look_up(store, {row.sha256 for row in rows})
    return [_match(row, listed[row.sha256]) for row in rows if row.sha256 in listed], further


def _match(row: MatchRow, listed: ListedImage) -> Match:
    match, shapes, seen = row.match, listed.image.shapes, listed.appearances
    if match.crawl:
        pages = [match.page] if match.page else []
        seen = replace(seen, urls=[match.url], pages=pages, words={"alt": match.text or seen.text})
    else:
        seen = replace(seen, urls=list(seen.paths) or seen.urls, pages=[])
    shape = shapes[row.shape] if row.shape is not None and row.shape < len(shapes) else None
    return Match(row, Result(ListedImage(listed.image, seen), match.score, shape))
