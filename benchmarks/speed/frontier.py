"""An indexer's start, memory and CPU a page, with 100,000 URLs stored and with ten million (Linux).

The indexer, Kafka and MongoDB are real. The benchmark stands in for the fetcher and the parser.
"""

import argparse
import asyncio
import random
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

from pymongo import IndexModel

from benchmarks.support.endless import prose
from benchmarks.support.servers import own_servers, scratch
from benchmarks.support.usage import ROUNDS, usage
from shapecrawl_runtime.bus.interface import Partition
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.pages import Link, ParsedPage
from shapecrawl_schemas.records import Record, decode, encode
from shapecrawl_schemas.topics import PAGES_PARSED, URLS_TODO
from shapecrawl_schemas.urls import Fetch, Task
from shapecrawl_web.urls import host_of
from tests.support.deployment import Deployment, eventually
from tests.support.examined import database_of, fill

URLS_A_HOST = 100
PAGES = 2000
# More than the hosts that an indexer keeps in memory.
_WARM_UP_PAGES = 5000
_FILLERS = 3
_SEED = "http://seed.example/0.html"


def host_name(number: int) -> str:
    return f"h{number}.example"


def fill_store(cluster: Deployment, hosts: int) -> None:
    """The crawl is begun by an indexer, as a real one is. Indexes are far cheaper to build afterwards."""
    settings = Settings(**cluster.settings)
    crawl = cluster.launch("crawl", _SEED, "--scope", "web", "--no-sitemaps")
    cluster.add("indexer")
    with database_of(settings) as database:
        eventually(lambda: database.urls.find_one({"queue": "leased"}), seconds=600)
        crawl.kill()
        cluster.services.pop().stop()
        indexes = [IndexModel(list(one["key"].items())) for one in database.urls.list_indexes()][1:]
        database.urls.drop_indexes()
        with ProcessPoolExecutor(_FILLERS) as fillers:
            list(fillers.map(partial(_fill_share, settings, hosts), range(_FILLERS)))
            list(fillers.map(partial(_build, settings), [indexes[at::_FILLERS] for at in range(_FILLERS)]))


def _fill_share(settings: Settings, hosts: int, first: int) -> None:
    pages = {host_name(number): URLS_A_HOST for number in range(first, hosts, _FILLERS)}
    with database_of(settings) as database:
        fill(database, pages, partitions=settings.partitions, lean=True)


def _build(settings: Settings, indexes: list[IndexModel]) -> None:
    with database_of(settings) as database:
        database.urls.create_indexes(indexes)


def parsed(task: Task, hosts: int) -> Record:
    """5 kB of text and 20 links: 16 to known pages of its own host, 3 to those of others, and one new."""
    chance, host = random.Random(task.url), host_of(task.url)
    names = [host] * 16 + [host_name(chance.randrange(hosts)) for _ in range(3)]
    links = [f"http://{name}/{chance.randrange(URLS_A_HOST)}.html" for name in names]
    links.append(f"http://{host}/{URLS_A_HOST + chance.getrandbits(40)}.html")
    text, fetch = prose(task.url, 600), Fetch(at=time.time(), seconds=0.2, http_status=200)
    page = ParsedPage(**task.reference(), fetch=fetch, title=text[:40], text=text, links=[*map(Link, links)])
    return encode(PAGES_PARSED, host, page)


class _Indifferent:
    async def assigned(self, partitions: frozenset[Partition]) -> None: ...

    async def revoked(self) -> None: ...


async def measure(cluster: Deployment, hosts: int, mongo: int) -> list[float]:
    """Seconds to the first task, the peak MB, and the indexer's and MongoDB's CPU milliseconds a page."""
    bus = await KafkaBus.connect(Settings(**cluster.settings))
    tasks = await bus.subscribe("fetcher", [URLS_TODO.name], _Indifferent())

    async def answer(pages: int, on_first: Callable[[], object] = float) -> int:
        done = 0
        async with asyncio.timeout(1800):
            while done < pages:
                found = [decode(URLS_TODO, record) for record in await tasks.poll(200, 0.1)]
                found = [task for task in found if task.url != _SEED and task.expires > time.time()]
                if found and not done:
                    on_first()
                await bus.publish([parsed(task, hosts) for task in found])
                done += len(found)
        return done

    try:
        async with asyncio.timeout(600):
            while not await tasks.poll(1, 1):  # The seed's task, so that this reader is in its group.
                pass
        cluster.add("indexer")
        indexer, first, windows = cluster.services[-1], list[float](), []
        pids = {"indexer": indexer.process.pid, "mongo": mongo}
        await answer(_WARM_UP_PAGES, lambda: first.append(time.time()))
        for _ in range(ROUNDS):
            before = usage(pids)[1]
            pages = await answer(PAGES)
            seconds = usage(pids)[1] - before
            windows.append([1000 * seconds[name] / pages for name in pids])
    finally:
        await tasks.close()
        await bus.close()
    peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pids['indexer']}/status").read_text())[0]
    assigned = next(line for line in indexer.log.read_text().splitlines() if "partitions assigned" in line)
    assigned_at = datetime.fromisoformat(re.findall(r"\d{4}-\d\d-\d\d.[\d:.]+Z?", assigned)[0]).timestamp()
    return [
        first[0] - assigned_at,
        int(peak) * 1024 / 1e6,
        *map(statistics.median, zip(*windows, strict=True)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks frontier", description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[1000, 100_000], help="with 100 URLs each")
    print("| URLs | hosts | first task, s | peak MB | indexer, ms a page | MongoDB | rise of both |")
    print("|---:" * 7 + "|")
    first = 0.0
    with own_servers() as servers:
        for hosts in parser.parse_args().hosts:
            with scratch() as folder, servers.cluster(folder, log_format="json") as cluster:
                fill_store(cluster, hosts)
                start, memory, *each = asyncio.run(measure(cluster, hosts, servers.mongo.process.pid))
            first = first or sum(each)
            cells = (
                f"{start:.1f} | {memory:.0f} | {each[0]:.2f} | {each[1]:.2f} | {sum(each) / first - 1:+.0%}"
            )
            print(f"| {hosts * URLS_A_HOST:,} | {hosts:,} | {cells} |", flush=True)
