"""/api/v1/watches"""

import asyncio
from typing import Annotated, Any

from fastapi import Path, Response
from pydantic import BaseModel, Field

from shapecrawl_control.watches import NoRoom, NoSuchWatch, check_room_for, watch_command, watch_named
from shapecrawl_search.api.context import Backend, IsOwner, Served
from shapecrawl_search.api.errors import Refusal
from shapecrawl_search.api.models import Card
from shapecrawl_search.api.routing import (
    MAY_WAIT,
    After,
    Asked,
    Limit,
    cursor_in,
    cursor_text,
    router_for,
    still_waiting,
)
from shapecrawl_search.model.question import Question
from shapecrawl_search.watches.making import check_name, make_watch
from shapecrawl_search.watches.reading import WatchSummary, newest_matches, summaries
from shapecrawl_store.tables.watches import Delivery

router = router_for("watches")

Name = Annotated[str, Path(max_length=64)]


class NewWatch(Asked):
    name: str = Field(max_length=200)
    search: Question
    """As for `POST /search`, without marks. If it has no `min_score`, one is chosen for its kind."""
    webhook: str | None = Field(default=None, max_length=4096)
    """A URL to call with each match."""


class Watches(BaseModel):
    watches: list[WatchSummary]


class MatchCard(Card):
    id: str
    watch: str
    at: float
    page: str | None = Field(description="Null for an added or imported image.")
    score: float
    shape: int | None = Field(description="Which of `shapes` matched.")
    delivery: Delivery = Field(description="To the webhook.")


class Matches(BaseModel):
    matches: list[MatchCard]
    next: str | None


@router.get("")
async def list_watches(backend: Served, owner: IsOwner) -> Watches:
    return Watches(watches=await summaries(backend.store, owner=owner))


@router.post("", status_code=201, response_model=WatchSummary, responses=MAY_WAIT)
async def add_watch(asked: NewWatch, backend: Served) -> Any:
    """From now on, each new image that matches makes a match, and so does each new page that shows one."""
    check_name(asked.name)
    try:
        await check_room_for(backend.whole_store, asked.name)
    except NoRoom as error:
        raise Refusal(409, str(error), {"name": str(error)}) from None
    query = await backend.query_of(asked.search)
    watch = await asyncio.to_thread(make_watch, query, backend.settings, asked.webhook or "")
    if not await backend.apply(watch_command(asked.name, watch)):
        return still_waiting()
    return await get_watch(asked.name, backend, owner=True)


@router.get("/{name}")
async def get_watch(name: Name, backend: Served, owner: IsOwner) -> WatchSummary:
    for summary in await summaries(backend.store, owner=owner, name=name):
        return summary
    raise Refusal(404, f"There is no watch named {name}.")


@router.delete("/{name}", status_code=204, responses=MAY_WAIT)
async def remove_watch(name: Name, backend: Served) -> Response:
    """Its matches go with it."""
    await _require(backend, name)
    return Response(status_code=204) if await backend.apply(watch_command(name, None)) else still_waiting()


@router.get("/{name}/matches")
async def list_matches(
    name: Name, backend: Served, owner: IsOwner, after: After = None, limit: Limit = 24
) -> Matches:
    """The newest first."""
    await _require(backend, name)
    found, further = await newest_matches(backend.store, name, cursor_in(after), limit)
    cards = [
        MatchCard.of(
            one.result.listed,
            owner,
            **one.facts(),
            score=one.result.score,
            shape=one.row.shape if one.result.shape else None,
        )
        for one in found
    ]
    return Matches(matches=cards, next=cursor_text(further))


async def _require(backend: Backend, name: str) -> None:
    try:
        await watch_named(backend.store, name)
    except NoSuchWatch as error:
        raise Refusal(404, str(error)) from None
