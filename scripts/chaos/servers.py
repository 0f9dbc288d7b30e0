"""The servers that the cluster trials share."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from benchmarks.support.servers import Servers
from scripts.chaos.mongo import ReplicaSet
from scripts.s3_server import BUCKET, S3
from scripts.servers import Kafka
from tests.support.deployment import Deployment

SESSION_SECONDS = 6
# So long that a crawl which waits for a task, a job or a browser's request to expire fails its trial.
_NEVER = 86_400
SETTINGS = {"session_timeout": SESSION_SECONDS, "partitions": 4, "lease": _NEVER, "render_timeout": _NEVER}


@dataclass(frozen=True)
class TrialServers:
    kafka: Kafka
    mongo: ReplicaSet
    s3: S3

    @classmethod
    def start(cls, folder: Path, running: contextlib.ExitStack) -> Self:
        kafka, s3 = Kafka(folder / "kafka"), S3(folder / "s3")
        for server in (kafka, s3):
            running.callback(server.kill)
            server.launch()
        mongo = ReplicaSet(folder, running)
        for server in (kafka, s3):
            server.wait_until_ready()
        # The trials read the originals themselves, and the services inherit this.
        os.environ.update(s3.environment())
        return cls(kafka, mongo, s3)

    @contextlib.contextmanager
    def cluster(self, folder: Path, **settings: object) -> Iterator[Deployment]:
        self.mongo.primary()
        self.s3.wait_until_ready()
        settings["originals"] = f"s3://{BUCKET}/{uuid.uuid4().hex}"
        with Servers(self.kafka, self.mongo).cluster(folder, **SETTINGS, **settings) as cluster:
            yield cluster
