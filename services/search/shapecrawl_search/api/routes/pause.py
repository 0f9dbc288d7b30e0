"""/api/v1/pause: the pause of everything."""

from fastapi import Response
from pydantic import BaseModel, Field

from shapecrawl_control.crawls import overall_config
from shapecrawl_control.requests import CrawlChange
from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlState
from shapecrawl_search.api.context import Backend, Served
from shapecrawl_search.api.routing import MAY_WAIT, router_for, still_waiting

router = router_for("pause")


class Pause(BaseModel):
    paused: bool = Field(description="No crawl starts a request.")


@router.get("")
async def get_pause(backend: Served) -> Pause:
    return Pause(paused=(await overall_config(backend.store)).state == "paused")


@router.put("", status_code=204, responses=MAY_WAIT)
async def pause_everything(backend: Served) -> Response:
    return await _switch(backend, "paused")


@router.delete("", status_code=204, responses=MAY_WAIT)
async def lift_pause(backend: Served) -> Response:
    """A crawl that was paused by its name stays paused."""
    return await _switch(backend, "running")


async def _switch(backend: Backend, state: CrawlState) -> Response:
    applied = await backend.apply(CrawlChange(name=ALL_CRAWLS, state=state))
    return Response(status_code=204) if applied else still_waiting()
