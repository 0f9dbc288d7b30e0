"""/api/v1/passes: what a program needs to see a crawl through, as the `crawl` command does."""

import asyncio
import contextlib
import time
from typing import Any

from pydantic import BaseModel, Field

from shapecrawl_control.completion import wait_for_pass, wait_until_listed
from shapecrawl_control.crawls import stored_crawl, stored_crawls
from shapecrawl_control.jobs import PENDING, WORKERS, count_jobs, in_states
from shapecrawl_control.progress import read_progress
from shapecrawl_control.reports.seeds import explain, stored_seeds, unfetched
from shapecrawl_control.requests import CrawlChange
from shapecrawl_control.validation import name_fault, typed_urls
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_search.api.context import Served
from shapecrawl_search.api.crawl_examples import with_examples
from shapecrawl_search.api.crawl_forms import MOST_SEEDS, Examples, Form, GivenSettings
from shapecrawl_search.api.errors import blaming, invalid
from shapecrawl_search.api.routes.crawls import Crawl, get_crawl
from shapecrawl_search.api.routing import MAY_WAIT, Asked, router_for, still_waiting
from shapecrawl_store.interface import AtMost, In
from shapecrawl_store.tables import JOBS
from shapecrawl_web.urls import host_of

router = router_for("passes")

_WAIT_SECONDS = 20
_MOST_STORED_SEEDS = 100


class PassOf(Asked):
    name: str = Field(max_length=64)
    seeds: list[str] = Field(default=[], max_length=MOST_SEEDS)


class NewPass(PassOf):
    settings: GivenSettings | None = None
    """With seeds they replace the crawl's settings. Without, they change them."""
    examples: Examples = None


class StartedPass(BaseModel):
    held: int = Field(description="The pages and images that the crawl had fetched before.")


class PassEnd(BaseModel):
    ended: bool = Field(description="If not, ask again.")
    crawl: Crawl
    seeds: int = Field(description="How many were looked at: those given, or else some stored ones.")
    seed_hosts: list[str]
    unfetched_seeds: list[str] = Field(description="A sentence for each seed that gave nothing.")


class CatchUp(Asked):
    until: float | None = None
    """From the first answer, so that images that come later are not waited for."""


class CaughtUp(BaseModel):
    jobs: int = Field(description="The work on new images that still waits. Search has all else.")
    until: float


@router.post("", response_model=StartedPass, responses=MAY_WAIT)
async def start_pass(asked: NewPass, backend: Served) -> Any:
    """Start the crawl, or resume it if it exists. Repeating this does no harm."""
    form = Form(backend.settings, backend.indexer.strategy_named)
    stored = (await stored_crawls(backend.store)).get(asked.name)
    seeds = await asyncio.to_thread(form.seeds, asked.seeds)
    over = stored.settings if stored and not seeds else form.defaults()
    settings = form.settings(await with_examples(backend, asked.settings, asked.examples), over)
    if fault := name_fault(asked.name):
        form.faults["name"] = fault
    elif not (stored or seeds or settings.like):
        form.faults.setdefault("seeds", f"There is no crawl named {asked.name} to resume. Give a URL.")
    if form.faults:
        raise invalid(form.faults)
    before = await read_progress(backend.store, asked.name)
    if await backend.apply(CrawlChange(name=asked.name, state="running", settings=settings, seeds=seeds)):
        return StartedPass(held=before.fetched + before.images if stored else 0)
    return still_waiting()


@router.post("/end")
async def await_pass(asked: PassOf, backend: Served) -> PassEnd:
    """Wait for up to 20 s until nothing is left to fetch, and all that was fetched is listed."""
    store, name, ended = backend.store, asked.name, False
    await stored_crawl(store, name)
    with blaming("seeds"):
        seeds = await asyncio.to_thread(typed_urls, asked.seeds)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(
            wait_for_pass(backend.whole_store, None, backend.settings, name), _WAIT_SECONDS
        )
        ended = True
    seeds = seeds or await stored_seeds(store, name, _MOST_STORED_SEEDS)
    backend.cache.forget()
    return PassEnd(
        ended=ended,
        crawl=await get_crawl(name, backend),
        seeds=len(seeds),
        seed_hosts=sorted(set(map(host_of, seeds))),
        unfetched_seeds=[explain(seed, end) for seed, end in (await unfetched(store, name, seeds)).items()],
    )


@router.post("/catch-up")
async def catch_up(asked: CatchUp, backend: Served) -> CaughtUp:
    """Bring this server's indexes level with the store, and count the work on new images that is left."""
    store, settings, until = backend.store, backend.settings, asked.until
    # A cluster's models need not be installed where the API runs.
    with_models = settings.models != "off" if settings.clustered else settings.has_models
    urgent = {"urgent": True, "worker": In(WORKERS if with_models else ["shaper"])}
    if until is None:
        # By the rows' own times, as our clock may differ from the indexer's.
        newest = await store.find(JOBS, in_states(urgent, PENDING), order=["-asked_at"], limit=1)
        until = newest[0].asked_at if newest else time.time()
    left = (await count_jobs(store, {**urgent, "asked_at": AtMost(until)})).total()
    if not left:
        try:
            await asyncio.wait_for(wait_until_listed(backend.whole_store), _WAIT_SECONDS)
        except TimeoutError:
            raise Unavailable("The indexer has not listed the new images yet. Try again shortly.") from None
        await backend.until_ready()
        await backend.indexes.catch_up()
        backend.cache.forget()
    return CaughtUp(jobs=left, until=until)
