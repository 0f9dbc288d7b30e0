"""The faults that a cluster meets, and the record of them that the verdict needs.

A process that is ended is started again at once, as Kubernetes would. Nothing else helps the cluster.
"""

import math
import random
import re
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.support.web import LoopbackWeb
from scripts.chaos.broker import Broker
from scripts.chaos.servers import SESSION_SECONDS, TrialServers
from scripts.cluster import CRAWLING_SERVICES, SERVICES, Service
from shapecrawl_schemas.services import GROUPS
from shapecrawl_schemas.topics import TOPICS, URLS_TODO
from tests.support.deployment import Deployment, eventually

_S3_OUTAGE_SECONDS = 3
_OUTAGE = "Cannot (reach Kafka|use MongoDB|use S3)|Too few members of MongoDB"
_GARBAGE = (b"\xff\x00{", b'{"url": 7, "name": []}', b"[" * 5000)

Fault = tuple[str, Callable[[], None]]


@dataclass(frozen=True)
class Replay:
    """Fetchers may repeat the tasks that existed by then, from these offsets of `urls.todo` on."""

    at: float
    committed: dict[int, int]


class Faults:
    def __init__(self, servers: TrialServers, cluster: Deployment, web: LoopbackWeb, seed: int) -> None:
        self._servers, self._cluster, self._web, self._chance = servers, cluster, web, random.Random(seed)
        # Faults come from several threads, and a process that one of them ends has not ended by itself.
        self._ending: set[Service] = set()
        self._lock = threading.Lock()
        self._s3_back_at = math.inf
        self.broker = Broker(servers.kafka.address, cluster.settings["prefix"])
        self.replays: list[Replay] = []
        self.interruptions: list[tuple[float, float]] = []
        """When an indexer may have published tasks without marking them as out."""
        self.wakings: list[float] = []
        self.garbage: list[tuple[str, bytes]] = []

    def schedule(self, *, short: bool) -> list[Fault]:
        """The short form has fewer faults."""
        chance, mongo = self._chance, self._servers.mongo
        killed = ("fetcher", "indexer") if short else SERVICES
        group = chance.choice(CRAWLING_SERVICES)
        topic = chance.choice(GROUPS[group].reads)
        faults: list[Fault] = [
            *((f"SIGKILL {name}", partial(self.end, name, signal.SIGKILL)) for name in killed),
            ("restart Kafka", partial(self._restart_kafka, chance.random() < 0.5)),
            ("SIGKILL MongoDB's primary", partial(self._interrupt, mongo.kill_primary)),
            ("SIGKILL S3", self._kill_s3),
            ("garbage", self._litter),
            (f"replay {topic}", partial(self._replay, group, topic)),
        ]
        freeze = "freeze a fetcher", self._freeze
        if short:
            # Kafka's restart is the dearest. The freeze is last, since much of the site is crawled meanwhile.
            shuffled = chance.sample(faults, len(faults))
            return [*(fault for fault in shuffled if fault[0] != "restart Kafka"), freeze]
        stopped, scaled = chance.choice(SERVICES), chance.choice(CRAWLING_SERVICES)
        faults += [
            freeze,
            (f"SIGTERM {stopped}", partial(self.end, stopped, signal.SIGTERM)),
            ("step MongoDB's primary down", partial(self._interrupt, mongo.step_down)),
        ]
        chance.shuffle(faults)
        up, down = sorted(chance.sample(range(len(faults)), 2))
        faults.insert(down, (f"scale {scaled} down", partial(self._scale_down, scaled)))
        faults.insert(up, (f"scale {scaled} up", partial(self._cluster.add, scaled)))
        return faults

    def note(self, what: str) -> None:
        with (self._cluster.folder / "faults.log").open("a") as log:
            print(f"{time.strftime('%X')} after {len(self._web.log)} requests: {what}", file=log)

    def supervise(self) -> None:
        """A process that starts during an outage says so and ends. No other may end by itself."""
        if time.monotonic() >= self._s3_back_at:
            self.bring_s3_back()
        with self._lock:
            for service in set(self._cluster.services) - self._ending:
                if service.process.poll() is not None:
                    log = service.log.read_text()
                    if "partitions assigned" in log or not re.search(_OUTAGE, log):
                        service.check()
                    service.launch()

    def bring_s3_back(self) -> None:
        self._s3_back_at = math.inf
        if self._servers.s3.process is None:
            self._servers.s3.launch()

    def _named(self, name: str) -> list[Service]:
        return [service for service in self._cluster.services if service.name == name]

    def _one(self, name: str) -> Service:
        """Preferably one that is at work."""
        named = self._chance.sample(self._named(name), len(self._named(name)))
        return max(named, key=Service.is_ready)

    def _committed(self) -> dict[int, int]:
        return self.broker.committed("fetcher", URLS_TODO.name)

    def end(self, name: str, number: signal.Signals) -> None:
        named = self._named(name)
        service, began = named[0] if len(named) == 1 else self._one(name), time.time()
        with self._lock:
            self._ending.add(service)
        if number == signal.SIGKILL:
            service.kill()
        else:
            service.stop()
        if name == "fetcher" and number == signal.SIGKILL:
            self.replays.append(Replay(time.time(), self._committed()))
        if name == "indexer" and number == signal.SIGKILL:
            self.interruptions.append((began, time.time()))
        with self._lock:
            service.launch()
            self._ending.remove(service)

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

    def _interrupt(self, outage: Callable[[], None]) -> None:
        began = time.time()
        outage()
        self.interruptions.append((began, time.time()))

    def _restart_kafka(self, crashing: bool) -> None:
        committed, kafka = self._committed(), self._servers.kafka
        if crashing:
            kafka.kill()
        self._interrupt(kafka.restart)
        self.replays.append(Replay(time.time(), committed))

    def _kill_s3(self) -> None:
        """The crawl goes on without it, and so do the faults."""
        self._servers.s3.kill()
        self._s3_back_at = time.monotonic() + _S3_OUTAGE_SECONDS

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
