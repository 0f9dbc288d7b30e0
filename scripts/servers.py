"""A real Kafka and a real MongoDB on loopback, without Docker.

`python -m scripts.servers` runs both for the tests to share, until Ctrl-C.
"""

import argparse
import base64
import os
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Self

from scripts.cache import Unavailable, cached, conda_program, find_program, run_program

KAFKA_VERSION = "4.1.1"
MONGO_VERSION = "8.0"
SEAWEEDFS_VERSION = "4.18"
HOST = "127.0.0.1"
START_SECONDS = 120
STOP_SECONDS = 30

_ERROR_LINE = re.compile(r'ERROR|Exception|"s":"[EF]"')
_KAFKA_POM = f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shapecrawl</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


class ServerFailed(Exception):
    """A server is installed but did not come up, or ended unasked."""


def free_ports(count: int) -> list[int]:
    """From below the range that the system hands out, so that no other socket is given one meanwhile."""
    ports: list[int] = []
    for port in random.SystemRandom().sample(range(15_000, 32_000), 10 * count + 100):
        with suppress(OSError), socket.create_server((HOST, port)):
            ports.append(port)
        if len(ports) == count:
            return ports
    raise Unavailable("There are no free ports.")


def kafka_jars() -> Path:
    def download(folder: Path) -> None:
        maven = find_program("mvn", purpose="Downloading Kafka")
        folder.mkdir()
        (folder / "pom.xml").write_text(_KAFKA_POM)
        run_program(maven, "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars", cwd=folder)

    return cached(f"kafka-{KAFKA_VERSION}", download) / "jars"


def mongod() -> Path:
    return conda_program("mongodb", MONGO_VERSION, "mongod")


def weed() -> Path:
    return conda_program("seaweedfs", SEAWEEDFS_VERSION, "weed")


class Server(ABC):
    """One server process. Its port and the data in `folder` outlast a restart."""

    def __init__(self, folder: Path, port: int | None = None) -> None:
        self.folder = folder.absolute()
        self.port = port or free_ports(1)[0]
        self.log = self.folder / "server.log"
        self.variables: dict[str, str] = {}
        self.process: subprocess.Popen[bytes] | None = None

    @property
    @abstractmethod
    def address(self) -> str:
        """What a client is given to reach the server."""

    @abstractmethod
    def _prepare(self) -> list[str | Path]:
        """Install and configure the server, and return its command line."""

    @abstractmethod
    def _ready(self) -> bool: ...

    def start(self) -> None:
        """Return once the server takes requests."""
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        command = self._prepare()
        if self.log.exists():
            with self.log.with_name("earlier.log").open("ab") as earlier:
                earlier.write(self.log.read_bytes())
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | self.variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C must not reach it, so that its clients can finish first.
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        try:
            while not self._ready():
                self.check()
                if time.monotonic() > deadline:
                    raise self._failure(f"was not ready in {START_SECONDS} s")
                time.sleep(0.1)
        except BaseException:
            self.kill()
            raise

    def check(self) -> None:
        if self.process is not None and self.process.poll() is not None:
            raise self._failure(f"ended with status {self.process.returncode}")

    def _failure(self, what: str) -> ServerFailed:
        lines = self.log.read_text(errors="replace").splitlines()
        # MongoDB logs a long shutdown after the line with the cause.
        errors = [line for line in lines[:-5] if _ERROR_LINE.search(line)]
        excerpt = "\n".join(line[:400] for line in errors[-5:] + lines[-5:])
        return ServerFailed(f"{self.folder.name} {what}. From {self.log}:\n{excerpt}")

    def stop(self) -> None:
        if self.process is not None:
            self.process.terminate()
            try:
                self.process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                pass
            finally:
                self.kill()

    def kill(self) -> None:
        """End the server as a crash would."""
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Kafka(Server):
    """One node that is both broker and KRaft controller."""

    def _properties(self, usual: dict[str, object]) -> dict[str, object]:
        return usual

    def _format_options(self) -> list[str]:
        return []

    def _ready(self) -> bool:
        return b"Kafka Server started" in self.log.read_bytes()

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        java: list[str | Path] = [
            find_program("java", purpose="Kafka (Java 17 or later)"),
            *("-Xms128m", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
            *("-cp", kafka_jars() / "*"),
        ]
        controller_port = next(port for port in free_ports(2) if port != self.port)
        properties: dict[str, object] = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{HOST}:{controller_port}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{HOST}:{controller_port}",
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 2,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
            "log.cleaner.backoff.ms": 500,
            "log.segment.delete.delay.ms": 1000,
        }
        config = self.folder / "server.properties"
        properties = self._properties(properties)
        config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        if not (self.folder / "data" / "meta.properties").exists():
            cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            arguments = ("format", f"--cluster-id={cluster_id}", "--config", config, *self._format_options())
            run_program(*java, "kafka.tools.StorageTool", *arguments, cwd=self.folder)
        return [*java, "kafka.Kafka", config]


class Mongo(Server):
    cache_gigabytes = 0.5

    def _ready(self) -> bool:
        return b"Waiting for connections" in self.log.read_bytes()

    @property
    def address(self) -> str:
        return f"mongodb://{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        (self.folder / "data").mkdir(exist_ok=True)
        return [
            mongod(),
            *("--dbpath", "data", "--bind_ip", HOST, "--port", str(self.port), "--nounixsocket"),
            *("--wiredTigerCacheSizeGB", str(self.cache_gigabytes), "--quiet"),
        ]


def interrupt_on_termination() -> None:
    """Make SIGTERM and a closed terminal unwind like Ctrl-C, so that no server is left behind."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def serve() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="shapecrawl-") as folder,
        Kafka(Path(folder, "kafka")) as kafka,
        Mongo(Path(folder, "mongo")) as mongo,
    ):
        print(f"export SHAPECRAWL_TEST_KAFKA={kafka.address}")
        print(f"export SHAPECRAWL_TEST_MONGO={mongo.address}", flush=True)
        signal.pause()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.servers", description=__doc__)
    parser.add_argument("--download", action="store_true", help="fill the cache and start nothing")
    download_only = parser.parse_args().download
    interrupt_on_termination()
    try:
        if download_only:
            kafka_jars()
            mongod()
            weed()
        else:
            serve()
    except (Unavailable, ServerFailed) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
