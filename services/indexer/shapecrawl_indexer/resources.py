"""Passing a browser's requests on to the fetchers, under their hosts' blocks, holds and delays.

It only reads the store, so any indexer may do it for any host.
"""

import time
from collections.abc import Sequence

from shapecrawl_control.host_delay import delay_of
from shapecrawl_indexer.urls.filters import holds
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.rendering import ResourceReply, ResourceRequest
from shapecrawl_schemas.topics import RESOURCES_FETCHED, URLS_TODO
from shapecrawl_schemas.urls import Task
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables import HOSTS, URLS, HostRow
from shapecrawl_store.tables.urls import READY_QUEUES
from shapecrawl_web.urls import host_of


async def pass_on(requests: Sequence[ResourceRequest], bus: Bus, store: Store, crawls: CrawlConfigs) -> None:
    requests = [request for request in requests if request.expires > time.time()]
    if not requests:
        return
    hosts = await store.get(HOSTS, {host_of(request.url) for request in requests})
    records = []
    for request in requests:
        name = host_of(request.url)
        records.append(await _record(request, hosts.get(name) or HostRow(name, slot_of(name)), store, crawls))
    # Urgent, since handling a batch never waits for room. A renderer has only a few requests out.
    await bus.publish(records, urgent=True)


async def _record(request: ResourceRequest, host: HostRow, store: Store, crawls: CrawlConfigs) -> Record:
    settings = (await crawls.at_revision(request.crawl, request.revision)).settings
    if host.blocked:
        return _refusal(request, "blocked", f"{host.id} is blocked")
    if any(holds(request.url, pattern) for pattern in settings.exclude):
        return _refusal(request, "excluded", "the crawl excludes it")
    task = Task(
        **request.reference(),
        resource=request.resource,
        delay=delay_of(host, await _least_delay(host.id, settings.delay, store, crawls)),
        not_before=host.held_until,
        expires=request.expires,
    )
    return encode(URLS_TODO, host.id, task)


async def _least_delay(host: str, least: float, store: Store, crawls: CrawlConfigs) -> float:
    """A host's pace is shared, so the most careful crawl that has work there sets it."""
    for name, config in list(crawls.known.items()):
        if config.settings.delay > least and crawls.runs(name):
            where = {"crawl": name, "queue": In([*READY_QUEUES, "leased"]), "host": host}
            if await store.find(URLS, where, limit=1):
                least = config.settings.delay
    return least


def _refusal(request: ResourceRequest, reason: str, detail: str) -> Record:
    reply = ResourceReply(id=request.resource.id, reason=reason, detail=detail)
    return encode(RESOURCES_FETCHED, request.resource.reply_to, reply, b"")
