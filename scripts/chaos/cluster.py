"""One crawl by a cluster with two processes of each crawling service."""

import asyncio
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from benchmarks.support.servers import Servers
from benchmarks.support.web import LoopbackWeb
from scripts.chaos.ambush import OPTIONAL_SERVICES, Ambushes
from scripts.chaos.faults import Faults
from scripts.chaos.mongo import Sharded
from scripts.chaos.outcome import Outcome, outcome_of, store_of
from scripts.chaos.servers import SETTINGS, TrialServers
from scripts.chaos.site import Site, bad_manners, repeats
from scripts.chaos.trial import (
    TIMEOUT_SECONDS,
    Trial,
    add_watch,
    crawl_arguments,
    share_asked,
    wait_for_share,
)
from scripts.cluster import CRAWLING_SERVICES
from scripts.servers import Kafka
from shapecrawl_indexer.dispatch import TASKS_PER_ROUND
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_schemas.services import SERVICES
from shapecrawl_schemas.topics import DEAD_LETTERS, URLS_TODO, WATCHES_MATCHED
from shapecrawl_store.interface import In, scan
from shapecrawl_store.tables import JOBS
from shapecrawl_store.tables.watches import MATCHES, NEWS
from tests.support.deployment import Deployment, eventually
from tests.support.webhooks import Receiver

# The faults are spread over this much of the crawl, so that each meets work.
_DISTURBED_SHARE = 0.6


def crawl_in_cluster(
    servers: TrialServers, web: LoopbackWeb, site: Site, folder: Path, seed: int, *, short: bool
) -> Trial:
    web.log.clear()
    optional = OPTIONAL_SERVICES if site.optional_services else ()
    with servers.cluster(folder, models="on" if optional else "off") as cluster, ExitStack() as held:
        further = ("fetcher", "indexer") if short else (*CRAWLING_SERVICES, "search")
        cluster.start(names=[*CRAWLING_SERVICES, *further, *optional])
        faults, before = Faults(servers, cluster, web, seed), servers.mongo.rolled_back()
        held.callback(faults.bring_s3_back)
        schedule, problems = faults.schedule(short=short), []
        if optional:
            webhook = held.enter_context(Receiver())
            secret = add_watch(cluster, "--webhook", webhook.url)
            ambushes = held.enter_context(Ambushes(faults, cluster, web, webhook, random.Random(seed)))
        crawl = cluster.launch(*crawl_arguments(web, site))
        for number, (name, fault) in enumerate(schedule, start=1):
            wait_for_share(web, site, _DISTURBED_SHARE * number / len(schedule), crawl, faults.supervise)
            if share_asked(web, site) == 1:
                problems.append(f"{name} came after the last request")
            faults.note(name)
            fault()
        eventually(lambda: faults.supervise() or crawl.poll() is not None, TIMEOUT_SECONDS)
        faults.note("the command has ended")
        problems += [] if crawl.returncode == 0 else ["the command failed"]
        if optional:
            matches = asyncio.run(_matches_when_all_is_done(cluster, faults))
            problems += [*ambushes.problems(), *_untold(matches, faults, webhook.accepted(secret))]
        outcome = asyncio.run(outcome_of(cluster))
        problems += [
            *bad_manners(web.log, site.delay, faults.wakings),
            *_needless_repeats(web, faults),
            *_lost_garbage(faults, cluster),
            *_unwell(cluster, outcome),
        ]
        count = len(schedule) + len(optional)
        return Trial(outcome, problems, count, repeats(web.log).total(), servers.mongo.rolled_back() - before)


def crawl_sharded(kafka: Kafka, web: LoopbackWeb, site: Site, folder: Path) -> Trial:
    """Without faults, and with the originals in GridFS."""
    web.log.clear()
    with ExitStack() as running:
        mongo = Sharded(folder, running)
        cluster = running.enter_context(Servers(kafka, mongo).cluster(folder, **SETTINGS))
        cluster.start(names=[*CRAWLING_SERVICES, "indexer", "search"])
        cluster.run(*crawl_arguments(web, site), timeout=TIMEOUT_SECONDS)
        outcome = asyncio.run(outcome_of(cluster))
        problems = [*mongo.unspread(cluster.settings["database"]), *_unwell(cluster, outcome)]
    return Trial(outcome, problems, 0, repeats(web.log).total())


async def _matches_when_all_is_done(cluster: Deployment, faults: Faults) -> set[str]:
    """The command does not wait for the watcher, and gives up on an embedder that is long away."""
    store, deadline = await store_of(cluster), time.monotonic() + TIMEOUT_SECONDS
    undone = [
        (JOBS, {"state": In(["waiting", "leased"])}),
        (NEWS, {}),
        (MATCHES, {"announced": False}),
        (MATCHES, {"delivery": "pending"}),
    ]
    try:
        for table, where in undone:
            while left := await retry_while_unavailable("trial", partial(store.find, table, where, limit=1)):
                assert time.monotonic() < deadline, f"never done: {left}"
                faults.supervise()
                await asyncio.sleep(0.2)
        return {row.match.id async for rows in scan(store, MATCHES) for row in rows}
    finally:
        await store.close()


def _untold(matches: set[str], faults: Faults, called: list[dict[str, object]]) -> Iterator[str]:
    """A match may be sent again after a fault, but only under the same id."""
    records = faults.broker.records(WATCHES_MATCHED.name)
    announced = [json.loads(record.value()) for record in records if record.key() != b"garbage"]
    for place, told in (("the topic", announced), ("the webhook", called)):
        for match in matches ^ {one["id"] for one in told}:
            yield f"the store and {place} disagree on the match {match}"


def _needless_repeats(web: LoopbackWeb, faults: Faults) -> Iterator[str]:
    allowed, issued = Counter[tuple[str, str]](), defaultdict[tuple[str, int], list[float]](list)
    unmarked = Counter[tuple[float, float]]()
    for record in faults.broker.records(URLS_TODO.name):
        if record.key() != b"garbage":
            task, at = json.loads(record.value()), record.timestamp()[1] / 1000
            if task.get("resource"):
                continue
            url, earlier = urlsplit(task["url"]), issued[task["url"], task["visit"]]
            allowed[url.hostname, url.path] += sum(
                at <= replay.at and record.offset() >= replay.committed.get(record.partition(), 0)
                for replay in faults.replays
            )
            # Tasks are published before they are marked as out, one round at a time.
            for span in faults.interruptions if earlier else ():
                if earlier[-1] <= span[1] and span[0] <= at and unmarked[span] < 2 * TASKS_PER_ROUND:
                    unmarked[span] += 1
                    allowed[url.hostname, url.path] += 1
                    break
            earlier.append(at)
    for (host, path), count in (repeats(web.log) - allowed).items():
        asked = [_clock(hit.at) for hit in web.log if (hit.host, hit.path) == (host, path)]
        visits = {
            visit: [*map(_clock, times)]
            for (url, visit), times in issued.items()
            if url.endswith(path) and urlsplit(url).hostname == host
        }
        yield f"{host}{path} was asked for at {asked}, {count} too often; its visits were issued at {visits}"


def _clock(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%X.%f}"[:-5]


def _lost_garbage(faults: Faults, cluster: Deployment) -> Iterator[str]:
    groups = [group for service in cluster.services for group in SERVICES[service.name].groups]
    read = {topic for group in groups for topic in group.reads}
    letters = {record.value() for record in faults.broker.records(DEAD_LETTERS.name)}
    for topic, value in faults.garbage:
        if value not in letters and topic in read:
            yield f"the garbage on {topic} is not among the dead letters"
    for value in letters - {value for _, value in faults.garbage}:
        yield f"a sound record became a dead letter: {value!r:.200}"


def _unwell(cluster: Deployment, outcome: Outcome) -> Iterator[str]:
    images = sum(key.startswith("image ") for key in outcome)
    for service in cluster.services:
        try:
            service.check()
            eventually(service.is_ready)
            port = service.variables.get("SHAPECRAWL_SERVE_PORT")
            if port:
                url = f"http://127.0.0.1:{port}/api/v1/images?limit=1"
                eventually(
                    lambda url=url: httpx.get(url, trust_env=False, timeout=30).json().get("total") == images
                )
        except Exception as error:
            yield f"{service.folder.name} is not well at the end: {error}"
