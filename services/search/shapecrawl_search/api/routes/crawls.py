"""/api/v1/crawls"""

import asyncio
import time
from typing import Annotated, Any, Literal

from fastapi import Path, Query, Response
from pydantic import BaseModel, Field

from shapecrawl_control import crawls as crawl_list
from shapecrawl_control import limits
from shapecrawl_control.explain_words import cause_of
from shapecrawl_control.freshness import Freshness
from shapecrawl_control.host_troubles import Trouble
from shapecrawl_control.progress import point_now, read_history
from shapecrawl_control.reports import standing as standings
from shapecrawl_control.reports import url_lists
from shapecrawl_control.reports.seeds import lost_with
from shapecrawl_control.requests import CrawlChange, Replay
from shapecrawl_schemas.crawls import Command, CrawlConfig, CrawlSettings, CrawlState, Visit
from shapecrawl_schemas.urls import Kind
from shapecrawl_search.api.context import Backend, Served
from shapecrawl_search.api.crawl_examples import with_examples
from shapecrawl_search.api.crawl_forms import Amendment, Form, NewCrawl
from shapecrawl_search.api.errors import Refusal, invalid
from shapecrawl_search.api.routing import (
    MAY_WAIT,
    After,
    Limit,
    cursor_in,
    cursor_text,
    router_for,
    still_waiting,
)
from shapecrawl_search.model.catalogue import newest_pages
from shapecrawl_store.tables import URLS, State, url_id
from shapecrawl_web.urls import MAX_URL_LENGTH

router = router_for("crawls")

Name = Annotated[str, Path(max_length=64)]

_STATES: dict[str, CrawlState] = {"pause": "paused", "resume": "running", "stop": "stopped"}


class LeftOut(BaseModel):
    kind: str
    state: str
    reason: str
    urls: int


class Crawl(BaseModel):
    name: str
    state: CrawlState
    standing: standings.State = Field(description="Only `finished` is a pass that nothing held back.")
    obstacles: list[standings.Obstacle] = Field(description="What keeps it from its pages, with the remedy.")
    done: bool = Field(description="No first visit is under way or about to start. Revisits go on.")
    blocked: bool = Field(description="Pages are unfetched because one of its own sites blocks the crawler.")
    limit: limits.Limit | None = Field(description="The limit that it has reached.")
    settings: CrawlSettings
    fetched: int
    queued: int
    matches: int
    images: int
    errors: int = Field(description="URLs that failed, are gone or are in doubt.")
    in_doubt: int = Field(description="URLs whose copy is kept, though their last answer was bad.")
    refused: int
    filtered: int
    skipped: int
    bytes: int
    revisits: Freshness | None
    left_out: list[LeftOut]
    troubled_hosts: list[Trouble] = Field(description="Its hosts that are ailing, or that block the crawler.")


class CrawlConfigs(BaseModel):
    crawls: list[Crawl]
    paused: bool = Field(description="Everything is paused, by `shapecrawl pause`.")
    strategies: list[str]
    least_delay: float


class Page(BaseModel):
    url: str
    title: str
    relevance: float | None
    matches: bool
    images: int
    at: float


class Pages(BaseModel):
    pages: list[Page]
    next: str | None


class Url(BaseModel):
    url: str
    kind: Kind
    state: State
    reason: str
    cause: str = Field(description="The reason in words, if there is one.")
    http_status: int | None
    found_on: str | None


class Urls(BaseModel):
    urls: list[Url]
    next: str | None


class Point(BaseModel):
    at: float
    fetched: int
    images: int
    harvest_rate: float | None = Field(
        description="The share of the pages so far that match, if it has a subject."
    )
    freshness: float | None = Field(description="The share of the copies that are expected to be current.")


class History(BaseModel):
    points: list[Point]


@router.get("")
async def list_crawls(backend: Served) -> CrawlConfigs:
    async def read() -> CrawlConfigs:
        configs = await crawl_list.stored_crawls(backend.store)
        return CrawlConfigs(
            crawls=[await _summary(backend, config) for config in configs.values()],
            paused=(await crawl_list.overall_config(backend.store)).state == "paused",
            strategies=list(backend.indexer.strategies),
            least_delay=backend.settings.least_delay,
        )

    return await backend.cache.get("crawls", read)


@router.post("", status_code=201, response_model=Crawl, responses=MAY_WAIT)
async def start_crawl(asked: NewCrawl, backend: Served) -> Any:
    form, known = _form(backend), await crawl_list.stored_crawls(backend.store)
    settings = form.settings(await with_examples(backend, asked.settings, asked.examples), form.defaults())
    seeds = await asyncio.to_thread(form.seeds, asked.seeds)
    if not seeds and not settings.like:
        form.faults.setdefault("seeds", "Give a URL to start from, such as https://example.org/.")
    name = form.name(asked.name, next(iter(seeds or settings.like), ""), known)
    status = 422 if form.faults else 409
    if name in known:
        form.faults["name"] = "There is already a crawl of this name. Choose another."
    if form.faults:
        raise invalid(form.faults, status)
    return await _changed(backend, CrawlChange(name=name, state="running", settings=settings, seeds=seeds))


@router.get("/{name}")
async def get_crawl(name: Name, backend: Served) -> Crawl:
    config = await _known(backend, name)
    return await backend.cache.get(("crawl", name, config.revision), lambda: _summary(backend, config))


@router.patch("/{name}", response_model=Crawl, responses=MAY_WAIT)
async def change_crawl(name: Name, asked: Amendment, backend: Served) -> Any:
    """Change some of its settings or add seeds, also while it runs."""
    form, old = _form(backend), (await _known(backend, name)).settings
    new = form.settings(await with_examples(backend, asked.settings, asked.examples), old)
    seeds = await asyncio.to_thread(form.seeds, asked.seeds)
    if form.faults:
        raise invalid(form.faults)
    amendments = {field: value for field, value in new if value != getattr(old, field)}
    return await _changed(backend, CrawlChange(name=name, amendments=amendments, seeds=seeds))


@router.delete("/{name}", status_code=204, responses=MAY_WAIT)
async def delete_crawl(name: Name, backend: Served) -> Response:
    """Remove it with its URLs, its pages and the images that no other crawl shows."""
    await _known(backend, name)
    applied = await backend.apply(CrawlChange(name=name, state="deleted"))
    return Response(status_code=204) if applied else still_waiting()


@router.delete("/{name}/seeds", status_code=204, responses=MAY_WAIT)
async def remove_seed(name: Name, url: Annotated[str, Query(max_length=8192)], backend: Served) -> Response:
    """Take back a seed that gave nothing, with the seeds that redirect to the same end."""
    await _known(backend, name)
    keys = [url_id(name, one) for one in (url, *_form(backend).seeds([url]))]
    seeds = [row for row in (await backend.store.get(URLS, set(keys))).values() if row.seed]
    if not seeds:
        raise Refusal(404, f"The crawl {name} has no such seed.")
    rows = await backend.report_executor.run(lambda store: lost_with(store, seeds[0]))
    if not rows:
        raise Refusal(409, "This seed was fetched or still waits. Only one that gave nothing can be removed.")
    removals = Replay(
        events=[
            Command(
                action="requeue",
                subject=row.host,
                at=time.time(),
                visit=Visit(crawl=name, url=row.url, number=row.visit),
                withdraw=True,
            )
            for row in rows
        ]
    )
    return Response(status_code=204) if await backend.apply(removals) else still_waiting()


@router.get("/{name}/pages")
async def list_pages(
    name: Name, backend: Served, matching: bool = False, after: After = None, limit: Limit = 24
) -> Pages:
    """The newest first. With `matching`, only those that match the crawl's subject."""
    await _known(backend, name)
    rows, further = await newest_pages(backend.store, name, matching, cursor_in(after), limit)
    shown = ("url", "title", "relevance", "matches", "at")
    pages = [Page(images=len(row.images), **{field: getattr(row, field) for field in shown}) for row in rows]
    return Pages(pages=pages, next=cursor_text(further))


@router.get("/{name}/urls")
async def list_urls(
    name: Name,
    backend: Served,
    count: Annotated[url_lists.Count, Query(description="A count of the crawl, or a state in `left_out`.")],
    kind: Kind | None = None,
    reason: Annotated[str | None, Query(max_length=64)] = None,
    after: Annotated[str, Query(max_length=MAX_URL_LENGTH, description="The last page's `next`.")] = "",
    limit: Limit = 50,
) -> Urls:
    """Its seeds in a fixed order, or the URLs behind one of its counts, sorted."""
    await _known(backend, name)
    selection = url_lists.Selection(name, count, kind, reason)
    rows = await backend.report_executor.run(
        lambda store: url_lists.list_urls(store, selection, after, limit + 1)
    )
    shown = ("url", "kind", "state", "reason", "http_status")
    urls = [
        Url(cause=row.reason and cause_of(row), found_on=row.page, **{at: getattr(row, at) for at in shown})
        for row in rows[:limit]
    ]
    return Urls(urls=urls, next=getattr(rows[limit - 1], selection.key) if rows[limit:] else None)


@router.get("/{name}/history")
async def get_history(name: Name, backend: Served) -> History:
    """A few hundred points at most, the oldest first. The last is the present."""
    await _known(backend, name)

    async def read() -> History:
        rows = [*await read_history(backend.store, name), await point_now(backend.store, name, time.time())]
        return History(points=[Point.model_validate(row, from_attributes=True) for row in rows])

    return await backend.cache.get(("history", name), read)


@router.post("/{name}/{action}", response_model=Crawl, responses=MAY_WAIT)
async def switch_crawl(name: Name, action: Literal["pause", "resume", "stop"], backend: Served) -> Any:
    await _known(backend, name)
    return await _changed(backend, CrawlChange(name=name, state=_STATES[action]))


def _form(backend: Backend) -> Form:
    return Form(backend.settings, backend.indexer.strategy_named)


async def _known(backend: Backend, name: str) -> CrawlConfig:
    config = (await crawl_list.stored_crawls(backend.store)).get(name)
    if config:
        return config
    raise Refusal(404, f"There is no crawl named {name}.")


async def _summary(backend: Backend, config: CrawlConfig) -> Crawl:
    summary = await crawl_list.summarise(backend.store, config, time.time(), backend.settings.horizon)
    standing = await standings.read_standing(backend.store, summary, time.time())
    return Crawl(**summary.document(), standing=standing.state, obstacles=standing.obstacles)


async def _changed(backend: Backend, change: CrawlChange) -> Crawl | Response:
    return await get_crawl(change.name, backend) if await backend.apply(change) else still_waiting()
