"""The faults that a cluster meets, and the record of them that the verdict needs.

A process that is ended is started again at once, as Kubernetes would. Nothing else helps the cluster.
"""

import random
import re
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.support.servers import Servers
from scripts.chaos.broker import Broker
from scripts.cluster import CRAWLING_SERVICES, SERVICES, Service
from scripts.servers import Server
from shapecrawl_schemas.services import GROUPS
from shapecrawl_schemas.topics import TOPICS, URLS_TODO
from tests.support.deployment import Deployment, eventually

SESSION_SECONDS = 6
_GARBAGE = (b"\xff\x00{", b'{"url": 7, "name": []}', b"[" * 5000)

Fault = tuple[str, Callable[[], None]]


@dataclass(frozen=True)
class Replay:
    """Fetchers may repeat the tasks that existed by then, from these offsets of `urls.todo` on."""

    at: float
    committed: dict[int, int]


class Faults:
    def __init__(self, servers: Servers, cluster: Deployment, chance: random.Random) -> None:
        self._servers, self._cluster, self._chance = servers, cluster, chance
        self.broker = Broker(servers.kafka.address, cluster.settings["prefix"])
        self.replays: list[Replay] = []
        self.interruptions: list[tuple[float, float]] = []
        """When an indexer may have published tasks without marking them as out."""
        self.wakings: list[float] = []
        self.garbage: list[tuple[str, bytes]] = []

    def schedule(self, *, short: bool) -> list[Fault]:
        """The short form has no search service, and ends only three processes."""
        chance = self._chance
        ended = [(name, number) for number in (signal.SIGKILL, signal.SIGTERM) for name in SERVICES]
        if short:
            ended = [
                ("fetcher", signal.SIGKILL),
                ("indexer", signal.SIGKILL),
                (chance.choice(CRAWLING_SERVICES), signal.SIGTERM),
            ]
        group = chance.choice(CRAWLING_SERVICES)
        topic, scaled = chance.choice(GROUPS[group].reads), chance.choice(CRAWLING_SERVICES)
        faults: list[Fault] = [
            *((f"{number.name} {name}", partial(self._end, name, number)) for name, number in ended),
            ("freeze a fetcher", self._freeze),
            ("restart Kafka", partial(self._restart, self._servers.kafka, chance.random() < 0.5)),
            ("restart MongoDB", partial(self._restart, self._servers.mongo, chance.random() < 0.5)),
            ("garbage", self._litter),
            (f"replay {topic}", partial(self._replay, group, topic)),
        ]
        chance.shuffle(faults)
        up, down = sorted(chance.sample(range(len(faults)), 2))
        faults.insert(down, (f"scale {scaled} down", partial(self._scale_down, scaled)))
        faults.insert(up, (f"scale {scaled} up", partial(self._cluster.add, scaled)))
        return faults

    def supervise(self) -> None:
        """A process that starts during an outage says so and ends. No other may end by itself."""
        for service in self._cluster.services:
            if service.process.poll() is not None:
                log = service.log.read_text()
                if "partitions assigned" in log or not re.search("Cannot (reach Kafka|use MongoDB)", log):
                    service.check()
                service.launch()

    def _named(self, name: str) -> list[Service]:
        return [service for service in self._cluster.services if service.name == name]

    def _one(self, name: str) -> Service:
        """Preferably one that is at work."""
        named = self._chance.sample(self._named(name), len(self._named(name)))
        return max(named, key=Service.is_ready)

    def _committed(self) -> dict[int, int]:
        return self.broker.committed("fetcher", URLS_TODO.name)

    def _end(self, name: str, number: signal.Signals) -> None:
        service, began = self._one(name), time.time()
        if number == signal.SIGKILL:
            service.kill()
        else:
            service.stop()
        if name == "fetcher" and number == signal.SIGKILL:
            self.replays.append(Replay(time.time(), self._committed()))
        if name == "indexer" and number == signal.SIGKILL:
            self.interruptions.append((began, time.time()))
        service.launch()

    def _scale_down(self, name: str) -> None:
        service = self._one(name)
        service.stop()
        self._cluster.services.remove(service)

    def _freeze(self) -> None:
        fetcher = eventually(
            lambda: self.supervise() or next(filter(Service.is_ready, self._named("fetcher")), None)
        )
        fetcher.process.send_signal(signal.SIGSTOP)
        try:
            committed = self._committed()
            time.sleep(SESSION_SECONDS + 2)
        finally:
            self.wakings.append(time.time())
            fetcher.process.send_signal(signal.SIGCONT)
        self.replays.append(Replay(time.time(), committed))

    def _restart(self, server: Server, crashing: bool) -> None:
        committed, began = self._committed(), time.time()
        if crashing:
            server.kill()
        server.restart()
        self.interruptions.append((began, time.time()))
        if server is self._servers.kafka:
            self.replays.append(Replay(time.time(), committed))

    def _litter(self) -> None:
        for topic in TOPICS:
            value = self._chance.choice(_GARBAGE) + self._chance.randbytes(8).hex().encode() + b"\xfe"
            self.broker.send(topic, value, self._chance.choice([{}, {"ce_event": b"{", "ce_visit": b"x"}]))
            self.garbage.append((topic, value))

    def _replay(self, group: str, topic: str) -> None:
        for service in self._named(group):
            service.process.terminate()
        for service in self._named(group):
            service.process.wait(60)
        self.broker.rewind(group, topic)
        if topic == URLS_TODO.name:
            self.replays.append(Replay(time.time(), {}))
        for service in self._named(group):
            service.launch()
