"""The indexer's gauges. They come from its memory, so each indexer speaks of its own hosts."""

import asyncio
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any, get_args

from shapecrawl_control.jobs import JOB_STATES, estimate_jobs
from shapecrawl_indexer.frontier import host_health, pace
from shapecrawl_indexer.partition_state import Components, PartitionState
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.jobs import WORKER_OF
from shapecrawl_store.interface import Above, Store
from shapecrawl_store.tables import HOSTS, State

_CRAWLS_SECONDS = 5
_JOBS_SECONDS = 30
_STORE_SECONDS = 60
_TROUBLES = {host_health.AILING: "ailing_since", host_health.DENIED: "denied_since"}
_CRAWL_GAUGES = (metrics.FRONTIER, metrics.URLS, metrics.JUDGED, metrics.MATCHING, *metrics.OUTLOOK.values())


def start_counters() -> None:
    metrics.start(metrics.REVISITS, metrics.REVISIT_FINDINGS)
    metrics.start(metrics.BACKOFFS, (*pace.HOSTS_FAULTS, *_TROUBLES))


async def report_crawls(state: PartitionState, crawls: CrawlConfigs) -> None:
    """Until the partitions go, and the gauges with them."""
    try:
        while True:
            async with state.locked() as parts:
                set_crawl_gauges(parts, crawls, time.time())
            for trouble, since in _TROUBLES.items():
                hosts = await parts.crawl_db.store.count(HOSTS, {since: Above(0), "slot": state.shard})
                metrics.TROUBLED_HOSTS.labels(trouble).set(sum(hosts.values()))
            await asyncio.sleep(_CRAWLS_SECONDS)
    finally:
        for gauge in (*_CRAWL_GAUGES, metrics.TROUBLED_HOSTS):
            gauge.clear()


async def report_jobs(store: Store, shard: Shard, workers: Collection[str]) -> None:
    """Until the partitions go. Each figure may read a thousand jobs, so it is done seldom."""
    try:
        while True:
            counts: dict[tuple[str, ...], float] = {}
            for job, state in itertools.product(WORKER_OF, JOB_STATES):
                where = {"job": job, "state": state, "slot": shard}
                counts[job, state] = await estimate_jobs(store, where) if WORKER_OF[job] in workers else 0
            metrics.replace(metrics.JOBS, counts)
            await asyncio.sleep(_JOBS_SECONDS)
    finally:
        metrics.JOBS.clear()


async def report_store(store: Store) -> None:
    while True:
        try:
            size = await store.size()
        except (Unavailable, ValueError) as error:
            log.warning("the store's size cannot be read", cause=str(error))
        else:
            metrics.STORE_BYTES.labels(size.store).set(size.used)
            if size.free is not None:
                metrics.STORE_FREE_BYTES.labels(size.store).set(size.free)
        await asyncio.sleep(_STORE_SECONDS)


def set_crawl_gauges(parts: Components, crawls: CrawlConfigs, now: float) -> None:
    counters = parts.crawl_db.counters
    names = counters.crawls - crawls.deleted.keys()
    named = _worth_a_label(names | crawls.known.keys(), crawls)
    values: defaultdict[Any, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for name in names:
        label, counts = name if name in named else metrics.OTHER_CRAWLS, counters.own(name)
        for kind in metrics.KINDS:
            values[metrics.FRONTIER][label, kind] += counts[f"{kind}:queued"]
            for state in get_args(State):
                values[metrics.URLS][label, state] += counts[f"{kind}:{state}"]
        if crawls.current(name).settings.has_subject:
            values[metrics.JUDGED][label,] += counts["page:fetched"]
            values[metrics.MATCHING][label,] += min(counts["matches"], counts["page:fetched"])
        if name in named and crawls.runs(name) and (outlook := parts.revisits.outlook(name, now)):
            for figure, gauge in metrics.OUTLOOK.items():
                if (value := getattr(outlook, figure)) is not None:
                    values[gauge][name,] = value
    for gauge in _CRAWL_GAUGES:
        metrics.replace(gauge, values[gauge])


def _worth_a_label(names: Iterable[str], crawls: CrawlConfigs) -> set[str]:
    """By their settings, which all indexers share: those that run, then the last to be changed."""

    known = crawls.known

    def rank(name: str) -> tuple[bool, float, str]:
        config = known.get(name)
        return not crawls.runs(name), -config.changed_at if config else 0, name

    return set(sorted(names, key=rank)[: metrics.MOST_CRAWLS])
