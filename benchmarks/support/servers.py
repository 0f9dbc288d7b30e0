"""Kafka, MongoDB and the services, started for one measurement alone."""

import asyncio
import contextlib
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scripts.servers import Kafka, Mongo
from tests.support.deployment import Deployment
from tests.support.servers import delete_topics, drop_database


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Servers:
    kafka: Kafka
    mongo: Mongo

    @contextlib.contextmanager
    def cluster(self, folder: Path, **settings: object) -> Iterator[Deployment]:
        """With topics and a database of its own, and no service running yet. Models are off by default."""
        settings.setdefault("models", "off")
        name = f"run-{uuid.uuid4().hex[:8]}"
        settings |= {
            "kafka": self.kafka.address,
            "mongo": self.mongo.address,
            "prefix": f"{name}.",
            "database": name,
        }
        variables = {f"SHAPECRAWL_{setting.upper()}": str(value) for setting, value in settings.items()}
        folder.mkdir(parents=True, exist_ok=True)
        with Deployment(folder, variables) as deployment:
            deployment.run("setup")
            yield deployment
        asyncio.run(delete_topics(self.kafka.address, f"{name}."))
        drop_database(self.mongo.address, name)

    def pids(self, cluster: Deployment) -> dict[str, int]:
        """Of a cluster with one process of each service."""
        named = {service.name: service for service in cluster.services} | {
            "Kafka": self.kafka,
            "MongoDB": self.mongo,
        }
        return {name: server.process.pid for name, server in named.items()}


@contextlib.contextmanager
def own_servers() -> Iterator[Servers]:
    with scratch() as folder, contextlib.ExitStack() as running:
        servers = Kafka(folder / "kafka"), Mongo(folder / "mongo")
        servers[1].cache_gigabytes = 8  # The indexes of ten million URLs fit.
        for server in servers:
            running.callback(server.kill)
            server.launch()
        for server in servers:
            server.wait_until_ready()
        yield Servers(*servers)
