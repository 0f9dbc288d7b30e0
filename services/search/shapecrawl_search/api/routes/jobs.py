"""GET /api/v1/jobs"""

from pydantic import BaseModel, Field

from shapecrawl_control.jobs import Failure, JobCount, read_jobs
from shapecrawl_search.api.context import Served
from shapecrawl_search.api.routing import router_for

router = router_for("jobs")


class Jobs(BaseModel):
    jobs: list[JobCount] = Field(description="The kinds of which some wait or have failed.")
    failures: list[Failure] = Field(description="By kind and cause, the commonest first.")
    models: bool = Field(description="Whether this server's are on. Their jobs wait while they are off.")


@router.get("")
async def list_jobs(backend: Served) -> Jobs:
    """The work on stored images that waits or has failed."""

    async def read() -> Jobs:
        overview = await read_jobs(backend.store)
        return Jobs(jobs=overview.jobs, failures=overview.failures, models=backend.settings.has_models)

    return await backend.cache.get("jobs", read)
