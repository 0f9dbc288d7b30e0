"""The tables of work on stored images."""

from dataclasses import dataclass
from typing import Literal

from shapecrawl_schemas.crawls import Reprocess
from shapecrawl_schemas.jobs import JobName, Worker
from shapecrawl_schemas.sight import Aim
from shapecrawl_store.table import Row, Table, row_id

SUBJECT_OF = "subject of "
"""With a crawl's name, the `request` of the job that embeds its subject."""


def job_id(sha256: str, job: JobName, version: str) -> str:
    """An image has one job of a kind, except that crawls may ask for different detectors."""
    return row_id(sha256, job, version if job == "detectors" else "")


@dataclass(slots=True)
class JobRow(Row):
    """Something that a listed image lacks. The row goes when the result is stored."""

    sha256: str
    slot: int
    job: JobName
    worker: Worker
    version: str
    """Empty for an embedding, which is made by whichever model is set when it is handed out."""
    asked_at: float
    urgent: bool = False
    """For an image that has just come. Such jobs go first, and `add` and `crawl` wait for them."""
    request: str = ""
    """The id of the last reprocessing that asked for it."""
    state: Literal["waiting", "leased", "failed"] = "waiting"
    due: float = 0
    """When a lease runs out."""
    attempts: int = 0
    problem: str = ""
    aims: list[Aim] | None = None
    """The result for a crawl's subject, until it is in the crawl's configuration."""


@dataclass(slots=True)
class ReprocessingRow(Row):
    """An operator's request to work on stored images again. The id is its command's event id."""

    slot: int
    request: Reprocess
    at: float
    after: str = ""
    """The last listing that has been looked at."""
    images: int = 0
    """Those that were looked at so far, and the jobs that they needed."""
    jobs: int = 0
    planned: bool = False
    problem: str = ""
    """Why it cannot be done."""


JOBS = Table(
    "jobs",
    JobRow,
    indexes=(("sha256",), ("request", "state"), ("job", "state", "id")),
    owned=(("worker", "state", "-urgent", "asked_at"),),
)
REPROCESSINGS = Table("reprocessings", ReprocessingRow, owned=(("planned",),))
