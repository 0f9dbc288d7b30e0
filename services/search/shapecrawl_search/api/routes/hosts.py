"""/api/v1/hosts"""

import time
from typing import Annotated, Literal

from fastapi import Path, Query, Response
from pydantic import BaseModel, Field

from shapecrawl_control import hosts as host_list
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.urls import MOST_AT_ONCE
from shapecrawl_search.api.context import Backend, Served
from shapecrawl_search.api.errors import blaming, invalid
from shapecrawl_search.api.routing import MAY_WAIT, Asked, CrawlFilter, Limit, router_for, still_waiting
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import HOSTS
from shapecrawl_web.urls import typed_host

router = router_for("hosts")

Host = Annotated[str, Path(max_length=255)]


class Hosts(BaseModel):
    hosts: list[host_list.HostSummary]
    total: int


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

    async def read(store: Store) -> list[host_list.HostSummary]:
        return await host_list.list_hosts(store, time.time(), crawl)

    hosts = await backend.cache.get(("hosts", crawl), lambda: backend.report_executor.run(read))
    return Hosts(hosts=hosts[offset : offset + limit], total=len(hosts))


@router.post("/{host}/block", status_code=204, responses=MAY_WAIT)
async def block_host(host: Host, backend: Served) -> Response:
    """Ask nothing more of it. Its URLs stay queued."""
    return await _command(backend, "block", _named(host))


@router.post("/{host}/unblock", status_code=204, responses=MAY_WAIT)
async def unblock_host(host: Host, backend: Served) -> Response:
    return await _command(backend, "unblock", _named(host))


@router.post("/{host}/slow", status_code=204, responses=MAY_WAIT)
async def slow_host(host: Host, asked: Slowing, backend: Served) -> Response:
    """Raise its least delay, for all crawls. Only the command can lower it again."""
    name = _named(host)
    row = (await backend.store.get(HOSTS, [name])).get(name)
    if row and asked.delay < row.least_delay:
        fault = f"The host is slowed to {row.least_delay:g} s. Only `shapecrawl host slow` lowers that."
        raise invalid({"delay": fault})
    return await _command(backend, "slow", name, asked.delay)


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
