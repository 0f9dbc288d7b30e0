"""How the work on stored images stands. It only reads, so any process may ask."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import get_args

from shapecrawl_schemas.jobs import WORKER_OF, JobName, Worker
from shapecrawl_store.interface import In, Store, Where, scan
from shapecrawl_store.tables import JOBS, JobRow

WORKERS: tuple[Worker, ...] = get_args(Worker)
PENDING = ("waiting", "leased")
JOB_STATES = (*PENDING, "failed")
_MOST_FAILURES = 1000
MOST_COUNTED = 1000


@dataclass(frozen=True)
class JobCount:
    job: JobName
    waiting: int
    """With those that a worker has been sent."""
    failed: int
    estimated: bool = False
    """More than 1,000 are in one state, so their number comes from a sample."""


@dataclass(frozen=True)
class Failure:
    """Jobs of one kind that failed for one reason."""

    job: JobName
    problem: str
    images: int
    example: str
    """The SHA-256 of one of them."""


@dataclass(frozen=True)
class JobOverview:
    jobs: list[JobCount]
    """Only the kinds of which some wait or have failed."""
    failures: list[Failure]
    """The commonest first, among 1,000 failed jobs at most."""


async def read_jobs(store: Store) -> JobOverview:
    counts = []
    for job in WORKER_OF:
        # In the order in which a job moves, so that it cannot slip between two questions.
        figures = [await estimate_jobs(store, {"job": job, "state": state}) for state in JOB_STATES]
        if any(figures):
            waiting, leased, failed = figures
            counts.append(JobCount(job, waiting + leased, failed, max(figures) > MOST_COUNTED))
    return JobOverview(counts, await read_failures(store, {}))


async def estimate_jobs(store: Store, where: Where) -> int:
    """Exact up to `MOST_COUNTED`, and beyond that with a standard error of 3%.

    While the models are off every image has a job, so counting would read as much as the store holds.
    Ids are hashes, so how far the lowest ones reach tells what share of all they are.
    """
    lowest = await store.find(JOBS, where, order=["id"], limit=MOST_COUNTED + 1)
    if len(lowest) <= MOST_COUNTED:
        return len(lowest)
    last = lowest[-1].id
    return max(MOST_COUNTED * (1 << 4 * len(last)) // int(last, 16), len(lowest))


async def count_jobs(store: Store, where: Where, states: Collection[str] = PENDING) -> Counter[JobName]:
    counts = await store.count(JOBS, in_states(where, states), by=["job"])
    return Counter({job: count for (job,), count in counts.items()})


async def read_failures(store: Store, where: Where) -> list[Failure]:
    return grouped(await store.find(JOBS, in_states(where, ["failed"]), limit=_MOST_FAILURES))


async def failed_jobs(store: Store) -> list[JobRow]:
    return [row async for rows in scan(store, JOBS, in_states({}, ["failed"])) for row in rows]


def grouped(failed: Iterable[JobRow]) -> list[Failure]:
    alike: dict[tuple[JobName, str], list[str]] = {}
    for row in failed:
        alike.setdefault((row.job, row.problem), []).append(row.sha256)
    failures = [Failure(job, problem, len(hashes), min(hashes)) for (job, problem), hashes in alike.items()]
    return sorted(failures, key=lambda failure: (-failure.images, failure.job, failure.problem))


def in_states(where: Where, states: Collection[str]) -> Where:
    """Names the workers even if all are meant, since the table's index begins with them."""
    return {"worker": In(WORKERS), "state": In(states), **where}
