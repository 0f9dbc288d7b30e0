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
def crawling(
    servers: Servers, urls: int, hosts: int, *, images: bool = False
) -> Iterator[tuple[Deployment, LoopbackWeb]]:
    """A cluster at full speed, once every host has been asked for its robots.txt."""
    site = EndlessWeb(hosts, urls // hosts, images)
    with scratch() as folder, LoopbackWeb(site) as web, servers.cluster(folder) as cluster:
        settings, origins = (
            Settings(**cluster.settings),
            {host_name(at): web.origin(at) for at in range(hosts)},
        )
        with database_of(settings) as database:
            pages = dict.fromkeys(origins, urls // hosts)
            fill(database, pages, partitions=settings.partitions, visited=0, origin=origins.get)
        cluster.launch("crawl", f"{web.origin(0)}/0.html", "--scope", "web", "--delay", 0)
        eventually(lambda: cluster.run("status", check=False).returncode == 0)
        cluster.start()
        while len({hit.host for hit in web.log}) < hosts:
            wait_for_requests(web, hosts // 2)
        yield cluster, web


def wait_for_requests(web: LoopbackWeb, count: int) -> None:
    end = len(web.log) + count
    eventually(lambda: len(web.log) >= end, seconds=600)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    each = parser.parse_args().minutes / STRETCHES
    print(f"| peak MB until minute | {' | '.join(CRAWLING_SERVICES)} | requests so far |\n{'|---:' * 6}|")
    with own_servers() as servers, crawling(servers, URLS, HOSTS, images=True) as (cluster, web):
        for stretch in range(1, STRETCHES + 1):
            costs = watch(servers.pids(cluster), partial(time.sleep, 60 * each))
            cells = " | ".join(f"{costs[name].memory:.0f}" for name in CRAWLING_SERVICES)
            print(f"| {stretch * each:g} | {cells} | {len(web.log):,} |", flush=True)
        print("\n| collection | rows | bytes a row on disk | and of its indexes |\n|---|---:|---:|---:|")
        with MongoClient(servers.mongo.address) as client:
            for name in ("urls", "pages", "fingerprints", "sightings", "resolutions", "listings", "images"):
                stats = client[cluster.settings["database"]].command("collStats", name)
                rows, indexes = max(stats["count"], 1), stats["totalIndexSize"]
                print(f"| {name} | {rows:,} | {stats['storageSize'] // rows} | {indexes // rows} |")
