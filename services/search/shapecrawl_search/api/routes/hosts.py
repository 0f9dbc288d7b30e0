"""/api/v1/hosts"""

import time
from typing import Annotated, Literal

from fastapi import Path, Query, Response
from pydantic import BaseModel, Field

from shapecrawl_control import hosts as host_list
from shapecrawl_control.host_troubles import Trouble, trouble_of
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.urls import MOST_AT_ONCE
from shapecrawl_search.api.context import Backend, Served
from shapecrawl_search.api.errors import Refusal, blaming
from shapecrawl_search.api.routing import MAY_WAIT, Asked, CrawlFilter, Limit, router_for, still_waiting
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import HOSTS
from shapecrawl_web.urls import typed_host

router = router_for("hosts")

Host = Annotated[str, Path(max_length=255)]


class Hosts(BaseModel):
    hosts: list[host_list.HostSummary]
    total: int
    total_is_exact: bool = Field(
        description="If false, counting stopped beyond this page, and there are more."
    )


class Restraints(BaseModel):
    host: str
    hold: host_list.Hold | None
    trouble: Trouble | None
    crawl_delay: float = Field(description="The seconds between requests that its robots.txt asks for.")
    slowed_to: float = Field(description="The least delay that an operator has set, or 0.")


class Slowing(Asked):
    delay: float = Field(ge=0, le=86_400)
    """Least seconds between requests to the host."""


class Allowance(Asked):
    requests: int = Field(ge=1, le=MOST_AT_ONCE)
    """At once. 1 undoes it."""


@router.get("")
async def list_hosts(
    backend: Served, crawl: CrawlFilter = None, offset: Annotated[int, Query(ge=0)] = 0, limit: Limit = 50
) -> Hosts:
    """Held and troubled hosts first, then by backlog."""

    async def read(store: Store) -> host_list.HostList:
        return await host_list.list_hosts(store, time.time(), crawl, offset, limit)

    found = await backend.cache.get(
        ("hosts", crawl, offset, limit), lambda: backend.report_executor.run(read)
    )
    return Hosts(hosts=found.hosts, total=found.total, total_is_exact=found.total_is_exact)


@router.get("/{host}")
async def get_host(host: Host, backend: Served) -> Restraints:
    """All that keeps requests from it, beside the delays of the crawls."""
    name = _named(host)
    row = (await backend.store.get(HOSTS, [name])).get(name)
    if row is None:
        raise Refusal(404, f"Nothing is known of the host {name}.")
    return Restraints(
        host=name,
        hold=host_list.hold_of(row, time.time()),
        trouble=trouble_of(row),
        crawl_delay=row.crawl_delay,
        slowed_to=row.least_delay,
    )


@router.post("/{host}/block", status_code=204, responses=MAY_WAIT)
async def block_host(host: Host, backend: Served) -> Response:
    """Ask nothing more of it. Its URLs stay queued."""
    return await _command(backend, "block", _named(host))


@router.post("/{host}/unblock", status_code=204, responses=MAY_WAIT)
async def unblock_host(host: Host, backend: Served) -> Response:
    """A wait that the site has asked for goes on, and shows as the host's `hold`."""
    return await _command(backend, "unblock", _named(host))


@router.post("/{host}/slow", status_code=204, responses=MAY_WAIT)
async def slow_host(host: Host, asked: Slowing, backend: Served) -> Response:
    """Set its least delay, for all crawls. 0 undoes it. The crawls' delays and the site's own still hold."""
    return await _command(backend, "slow", _named(host), asked.delay)


@router.post("/{host}/parallel", status_code=204, responses=MAY_WAIT)
async def allow_parallel_requests(host: Host, asked: Allowance, backend: Served) -> Response:
    """For a host of your own. A Crawl-delay in its robots.txt still means one request at a time."""
    command = Command(action="slow", subject=_named(host), at=time.time(), at_once=asked.requests)
    return Response(status_code=204) if await backend.apply(command) else still_waiting()


def _named(typed: str) -> str:
    with blaming("host"):
        return typed_host(typed)


async def _command(
    backend: Backend, action: Literal["block", "unblock", "slow"], host: str, delay: float = 0
) -> Response:
    applied = await backend.apply(Command(action=action, subject=host, at=time.time(), delay=delay))
    return Response(status_code=204) if applied else still_waiting()
