"""Each service's memory over 15 minutes of pages and images at full speed, from 10,000 hosts."""

import argparse
import time
from functools import partial

from pymongo import MongoClient

from benchmarks.speed.frontier import SIZES, crawling
from benchmarks.support.servers import own_servers
from benchmarks.support.usage import watch
from scripts.cluster import CRAWLING_SERVICES

STRETCHES = 5


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    each = parser.parse_args().minutes / STRETCHES
    print(f"| peak MB until minute | {' | '.join(CRAWLING_SERVICES)} | requests so far |\n{'|---:' * 6}|")
    with own_servers() as servers, crawling(servers, *SIZES[-1], images=True) as (cluster, web):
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
