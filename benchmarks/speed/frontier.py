"""An indexer's start, memory and CPU a page, with 100,000 URLs stored and with ten million (Linux).

The indexer, Kafka and MongoDB are real. The benchmark stands in for the fetcher and the parser.
"""

import argparse
import asyncio
import contextlib
import random
import re
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

from pymongo import IndexModel

from benchmarks.support.endless import prose
from benchmarks.support.servers import own_servers, scratch
from benchmarks.support.usage import usage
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
_TURNS, _PAGES_A_TURN = 15, 2000
# More than the hosts that an indexer keeps in memory.
_WARM_UP_PAGES = 5000
_FILLERS = 3
_LATER_EVICTION = "eviction_dirty_target=15,eviction_updates_target=8,eviction_updates_trigger=15"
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
        _, *others = database.urls.list_indexes()  # The first is that of the ids, which stays.
        indexes = [IndexModel(list(one.pop("key").items()), **one) for one in others]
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


class Trial:
    """One filled store with its own Kafka and MongoDB, and an indexer whose tasks are answered from here."""

    def __init__(self, cluster: Deployment, hosts: int, mongo: int) -> None:
        self.hosts, self.pages = hosts, 0
        self.pids = {"mongo": mongo}
        self._cluster = cluster
        self._first_task_at = 0.0

    async def start(self, held: contextlib.AsyncExitStack) -> None:
        self._bus = await KafkaBus.connect(Settings(**self._cluster.settings))
        held.push_async_callback(self._bus.close)
        self._tasks = await self._bus.subscribe("fetcher", [URLS_TODO.name], _Indifferent())
        held.push_async_callback(self._tasks.close)
        async with asyncio.timeout(600):
            while not await self._tasks.poll(1, 1):  # The seed's task, so that this reader is in its group.
                pass
        self._cluster.add("indexer")
        self.pids["indexer"] = self._cluster.services[-1].process.pid
        await self.answer(_WARM_UP_PAGES)

    async def answer(self, pages: int) -> None:
        enough = self.pages + pages
        async with asyncio.timeout(1800):
            while self.pages < enough:
                found = [decode(URLS_TODO, record) for record in await self._tasks.poll(200, 0.1)]
                found = [task for task in found if task.url != _SEED and task.expires > time.time()]
                if found and not self.pages:
                    self._first_task_at = time.time()
                await self._bus.publish([parsed(task, self.hosts) for task in found])
                self.pages += len(found)

    def evict_later(self) -> None:
        with database_of(Settings(**self._cluster.settings)) as database:
            database.client.admin.command("setParameter", wiredTigerEngineRuntimeConfig=_LATER_EVICTION)

    def seconds_to_first_task(self) -> float:
        lines = self._cluster.services[-1].log.read_text().splitlines()
        assigned = next(line for line in lines if "partitions assigned" in line)
        stamp = re.findall(r"\d{4}-\d\d-\d\d.[\d:.]+Z?", assigned)[0]
        return self._first_task_at - datetime.fromisoformat(stamp).timestamp()

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pids['indexer']}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


async def take_turns(trials: Sequence[Trial]) -> list[tuple[float, float]]:
    """Each one's CPU ms a page in the indexer and MongoDB. A change in the machine's speed meets all."""
    before = [(trial.pages, usage(trial.pids)[1]) for trial in trials]
    for trial in [*trials] * _TURNS:
        await trial.answer(_PAGES_A_TURN)
    costs = []
    for trial, (pages, seconds) in zip(trials, before, strict=True):
        spent, scale = usage(trial.pids)[1] - seconds, 1000 / (trial.pages - pages)
        costs.append((spent["indexer"] * scale, spent["mongo"] * scale))
    return costs


async def compare(trials: Sequence[Trial]) -> None:
    async with contextlib.AsyncExitStack() as held:
        for trial in trials:
            await trial.start(held)
        costs = {"default": await take_turns(trials)}
        for trial in trials:
            trial.evict_later()
        # Until the further room is used up, MongoDB only puts its work off.
        await take_turns(trials)
        costs["later"] = await take_turns(trials)
        print("| eviction | URLs | first task, s | peak MB | indexer, ms a page | MongoDB | rise of both |")
        print("|---" + "|---:" * 6 + "|")
        for eviction, pairs in costs.items():
            for trial, (indexer, mongo) in zip(trials, pairs, strict=True):
                print(
                    f"| {eviction} | {trial.hosts * URLS_A_HOST:,} | {trial.seconds_to_first_task():.1f} "
                    f"| {trial.peak_megabytes():.0f} | {indexer:.2f} | {mongo:.2f} "
                    f"| {(indexer + mongo) / sum(pairs[0]) - 1:+.0%} |"
                )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks frontier", description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[1000, 100_000], help="with 100 URLs each")
    trials = []
    with contextlib.ExitStack() as held:
        for hosts in parser.parse_args().hosts:
            servers = held.enter_context(own_servers())
            cluster = held.enter_context(servers.cluster(held.enter_context(scratch()), log_format="json"))
            fill_store(cluster, hosts)
            trials.append(Trial(cluster, hosts, servers.mongo.process.pid))
        asyncio.run(compare(trials))
