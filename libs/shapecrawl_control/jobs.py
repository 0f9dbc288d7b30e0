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
_MOST_FAILURES = 1000


@dataclass(frozen=True)
class JobCount:
    job: JobName
    waiting: int
    """With those that a worker has been sent."""
    failed: int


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
    waiting, failed = await count_jobs(store, {}, PENDING), await count_jobs(store, {}, ["failed"])
    counts = [JobCount(job, waiting[job], failed[job]) for job in WORKER_OF if waiting[job] or failed[job]]
    return JobOverview(counts, await read_failures(store, {}))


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
