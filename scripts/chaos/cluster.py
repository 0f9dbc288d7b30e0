"""One crawl by a cluster with two processes of each service."""

import asyncio
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from benchmarks.support.servers import Servers
from benchmarks.support.web import LoopbackWeb
from scripts.chaos.faults import SESSION_SECONDS, Faults
from scripts.chaos.outcome import Outcome, outcome_of
from scripts.chaos.site import Site, bad_manners, repeats
from scripts.chaos.trial import TIMEOUT_SECONDS, Trial, crawl_arguments, wait_for_share
from scripts.cluster import CRAWLING_SERVICES, SERVICES
from shapecrawl_indexer.dispatch import TASKS_PER_ROUND
from shapecrawl_schemas.services import GROUPS, OPTIONAL_GROUPS
from shapecrawl_schemas.topics import DEAD_LETTERS, URLS_TODO
from tests.support.deployment import Deployment, eventually

# The faults are spread over this much of the crawl, so that each meets work.
_DISTURBED_SHARE = 0.8
_READ_TOPICS = {topic for name in GROUPS.keys() - OPTIONAL_GROUPS for topic in GROUPS[name].reads}


def crawl_in_cluster(
    servers: Servers, web: LoopbackWeb, site: Site, folder: Path, seed: int, *, short: bool
) -> Trial:
    web.log.clear()
    with servers.cluster(folder, session_timeout=SESSION_SECONDS, partitions=6) as cluster:
        cluster.start(processes=2, names=CRAWLING_SERVICES if short else SERVICES)
        faults = Faults(servers, cluster, random.Random(seed))
        schedule = faults.schedule(short=short)
        crawl = cluster.launch(*crawl_arguments(web, site.delay))
        with (folder / "faults.log").open("w", buffering=1) as log:
            for number, (name, fault) in enumerate(schedule, start=1):
                wait_for_share(web, site, _DISTURBED_SHARE * number / len(schedule), crawl, faults.supervise)
                print(f"{time.strftime('%X')} after {len(web.log)} requests: {name}", file=log)
                fault()
        eventually(lambda: faults.supervise() or crawl.poll() is not None, TIMEOUT_SECONDS)
        problems = [] if crawl.returncode == 0 else ["the command failed"]
        outcome = asyncio.run(outcome_of(cluster))
        problems += [
            *bad_manners(web.log, site.delay, faults.wakings),
            *_needless_repeats(web, faults),
            *_lost_garbage(faults),
            *_unwell(cluster, outcome),
        ]
    return Trial(outcome, problems, len(schedule), repeats(web.log).total())


def _needless_repeats(web: LoopbackWeb, faults: Faults) -> Iterator[str]:
    allowed, issued = Counter[tuple[str, str]](), defaultdict[tuple[str, int], list[float]](list)
    unmarked = Counter[tuple[float, float]]()
    for record in faults.broker.records(URLS_TODO.name):
        if record.key() != b"garbage":
            task, at = json.loads(record.value()), record.timestamp()[1] / 1000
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


def _lost_garbage(faults: Faults) -> Iterator[str]:
    letters = {record.value() for record in faults.broker.records(DEAD_LETTERS.name)}
    for topic, value in faults.garbage:
        if value not in letters and topic in _READ_TOPICS:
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
