"""Each service's memory over 15 minutes of pages and images at full speed, from 10,000 hosts."""

import argparse
import contextlib
import time
from collections.abc import Iterator
from functools import partial

from pymongo import MongoClient

from benchmarks.support.endless import EndlessWeb
from benchmarks.support.servers import Servers, own_servers, scratch
from benchmarks.support.usage import watch
from benchmarks.support.web import LoopbackWeb, host_name
from scripts.cluster import CRAWLING_SERVICES
from shapecrawl_runtime.settings import Settings
from tests.support.deployment import Deployment, eventually
from tests.support.examined import database_of, fill

STRETCHES = 5
URLS, HOSTS = 1_000_000, 10_000


@contextlib.contextmanager
def crawling(servers: Servers) -> Iterator[tuple[Deployment, LoopbackWeb]]:
    """A cluster at full speed, from its first request on."""
    site = EndlessWeb(HOSTS, URLS // HOSTS, images=True)
    with scratch() as folder, LoopbackWeb(site) as web, servers.cluster(folder) as cluster:
        settings = Settings(**cluster.settings)
        origins = {host_name(at): web.origin(at) for at in range(HOSTS)}
        with database_of(settings) as database:
            pages = dict.fromkeys(origins, URLS // HOSTS)
            fill(database, pages, partitions=settings.partitions, visited=0, origin=origins.get)
        cluster.launch("crawl", f"{web.origin(0)}/0.html", "--scope", "web", "--delay", 0)
        eventually(lambda: cluster.run("status", check=False).returncode == 0)
        cluster.start()
        eventually(lambda: web.log)
        yield cluster, web


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    each = parser.parse_args().minutes / STRETCHES
    print(f"| peak MB until minute | {' | '.join(CRAWLING_SERVICES)} | requests | hosts |\n{'|---:' * 7}|")
    with own_servers() as servers, crawling(servers) as (cluster, web):
        for stretch in range(1, STRETCHES + 1):
            costs = watch(servers.pids(cluster), partial(time.sleep, 60 * each))
            cells = " | ".join(f"{costs[name].memory:.0f}" for name in CRAWLING_SERVICES)
            asked = [hit.host for hit in web.log]
            print(f"| {stretch * each:g} | {cells} | {len(asked):,} | {len(set(asked)):,} |", flush=True)
        print("\n| collection | rows | bytes a row on disk | and of its indexes |\n|---|---:|---:|---:|")
        with MongoClient(servers.mongo.address) as client:
            for name in ("urls", "pages", "fingerprints", "sightings", "resolutions", "listings", "images"):
                stats = client[cluster.settings["database"]].command("collStats", name)
                rows, indexes = max(stats["count"], 1), stats["totalIndexSize"]
                print(f"| {name} | {rows:,} | {stats['storageSize'] // rows} | {indexes // rows} |")
