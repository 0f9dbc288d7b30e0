"""A cluster's CPU a page as its frontier and its hosts grow tenfold."""

import asyncio
import contextlib
import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.support.endless import EndlessWeb
from benchmarks.support.servers import Servers, own_servers, scratch
from benchmarks.support.usage import ROUNDS, watch
from benchmarks.support.web import LoopbackWeb, host_name
from scripts.cluster import CRAWLING_SERVICES
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import URLS, UrlRow, url_id
from tests.support.deployment import Deployment, eventually

SIZES = ((100_000, 1000), (1_000_000, 10_000))
PAGES = 3000
_BATCH = 5000


async def fill(cluster: Deployment, web: LoopbackWeb, urls: int, hosts: int) -> int:
    """Returns the store's bytes."""
    store, now = await open_store(Settings(**cluster.settings), write=True), time.time()

    def row(number: int) -> UrlRow:
        page, at = divmod(number, hosts)
        url, host = f"{web.origin(at)}/{page}.html", host_name(at)
        return UrlRow(
            url_id("default", url), "default", url, host, slot_of(host), queue="pages", due=now + page
        )

    async def insert(starts: range) -> None:
        for start in starts:
            await store.insert(URLS, [row(number) for number in range(start, min(start + _BATCH, urls))])

    # One makes rows while the server takes the other's.
    await asyncio.gather(*(insert(range(first, urls, 2 * _BATCH)) for first in (0, _BATCH)))
    size = await store.size()
    await store.close()
    return size.used


@contextlib.contextmanager
def crawling(
    servers: Servers, urls: int, hosts: int, *, images: bool = False
) -> Iterator[tuple[Deployment, LoopbackWeb]]:
    """A cluster at full speed, once every host has been asked for its robots.txt."""
    site = EndlessWeb(hosts, urls // hosts, images)
    with scratch() as folder, LoopbackWeb(site) as web, servers.cluster(folder) as cluster:
        asyncio.run(fill(cluster, web, urls, hosts))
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
    print("| URLs | hosts | services, ms a page | MongoDB | Kafka | rise | pages a second | indexer, MB |")
    print("|---:" * 8 + "|")
    first = 0.0
    with own_servers() as servers:
        for urls, hosts in SIZES:
            windows = []
            with crawling(servers, urls, hosts) as (cluster, web):
                for _ in range(ROUNDS):
                    before = len(web.log)
                    costs = watch(servers.pids(cluster), partial(wait_for_requests, web, PAGES))
                    pages = sum(hit.path.endswith(".html") for hit in web.log[before:])
                    seconds = (
                        sum(costs[name].cpu for name in CRAWLING_SERVICES),
                        costs["MongoDB"].cpu,
                        costs["Kafka"].cpu,
                    )
                    indexer = costs["indexer"]
                    windows.append(
                        [*(1000 * cpu / pages for cpu in seconds), pages / indexer.wall, indexer.memory]
                    )
            *each, rate, memory = map(statistics.median, zip(*windows, strict=True))
            first = first or sum(each)
            rise = sum(each) / first - 1
            cells = " | ".join(f"{milliseconds:.2f}" for milliseconds in each)
            print(
                f"| {urls:,} | {hosts:,} | {cells} | {rise:+.0%} | {rate:.0f} | {memory:.0f} |",
                flush=True,
            )
