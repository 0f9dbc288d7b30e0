"""Asking for work on what is already stored, and reading how such a request stands."""

import time
from dataclasses import dataclass

from shapecrawl_control.jobs import Failure, count_jobs, read_failures
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_schemas.crawls import ALL_CRAWLS, Command, OutlineLevel, Reprocess
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import REPROCESSINGS, ReprocessingRow

_MOST_RECENT = 100


@dataclass(frozen=True)
class Reprocessing:
    id: str
    request: Reprocess
    finished: bool
    problem: str
    """Why it cannot be done at all."""
    images: int
    """Those that have been looked at so far."""
    jobs: int
    """What they lacked."""
    done: int
    waiting: int
    failed: int
    failures: list[Failure]


def reprocess_command(
    crawl: str | None, *, embeddings: bool = False, detectors: list[str], outlines: OutlineLevel | None
) -> Command:
    """Its `event_id()` is the reprocessing's id. Asking for nothing means embeddings."""
    embeddings = embeddings or not (detectors or outlines)
    request = Reprocess(crawl=crawl, embeddings=embeddings, detectors=detectors, outlines=outlines)
    return Command(action="requeue", subject=crawl or ALL_CRAWLS, at=time.time(), reprocess=request)


def needs_models(request: Reprocess) -> bool:
    return request.embeddings or request.outlines == "best"


async def read_reprocessing(store: Store, request_id: str) -> Reprocessing | None:
    # The row first: jobs that are counted after it was planned are all that there will be.
    row = (await store.get(REPROCESSINGS, [request_id])).get(request_id)
    if row is None:
        return None
    own = {"request": row.id}
    waiting = (await count_jobs(store, own)).total()
    failed = (await count_jobs(store, own, ["failed"])).total()
    # A batch's jobs are written before the row counts them.
    jobs = max(row.jobs, waiting + failed)
    return Reprocessing(
        id=row.id,
        request=row.request,
        finished=row.planned and not waiting,
        problem=row.problem,
        images=row.images,
        jobs=jobs,
        done=jobs - waiting - failed,
        waiting=waiting,
        failed=failed,
        failures=await read_failures(store, own) if failed else [],
    )


async def last_change_of_outlines(store: Store, crawl: str) -> ReprocessingRow | None:
    rows = await store.find(REPROCESSINGS, {"slot": slot_of(crawl)}, order=["-at"], limit=_MOST_RECENT)
    return next((row for row in rows if row.request.crawl == crawl and row.request.outlines), None)
