"""Run Kafka, MongoDB and the services on this machine, without Docker, until Ctrl-C."""

import argparse
import http.client
import os
import shlex
import sys
import sysconfig
import time
from contextlib import ExitStack, closing
from pathlib import Path

from filelock import FileLock, Timeout

from scripts.cache import Unavailable
from scripts.servers import HOST, Kafka, Mongo, Server, ServerFailed, free_ports, interrupt_on_termination
from shapecrawl_models import hub
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas import services
from shapecrawl_schemas.errors import ShapecrawlError

_REQUIRED = [service for service in services.SERVICES.values() if not service.optional]
SERVICES = tuple(service.name for service in _REQUIRED)
CRAWLING_SERVICES = tuple(service.name for service in _REQUIRED if service.groups)
# The command must agree with the services on these.
_SHARED_SETTINGS = (
    "SHAPECRAWL_PREFIX",
    "SHAPECRAWL_DATABASE",
    "SHAPECRAWL_ALLOW_NETS",
    "SHAPECRAWL_MODELS",
    "SHAPECRAWL_EMBEDDING_MODEL",
)


class Service(Server):
    """One `shapecrawl run` process. Its port is that of its probes and metrics."""

    def __init__(self, name: str, folder: Path, port: int, variables: dict[str, str]) -> None:
        super().__init__(folder, port)
        self.name = name
        self.variables = variables | {"SHAPECRAWL_METRICS_HOST": HOST, "SHAPECRAWL_METRICS_PORT": str(port)}

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        return [Path(sysconfig.get_path("scripts"), "shapecrawl"), "run", self.name]

    def is_ready(self) -> bool:
        return self._ready()

    def _ready(self) -> bool:
        try:
            with closing(http.client.HTTPConnection(HOST, self.port, timeout=2)) as connection:
                connection.request("GET", "/readyz")
                return connection.getresponse().status == 200
        except OSError:
            return False


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _start_together(servers: list[Server], running: ExitStack) -> None:
    for server in servers:
        running.callback(server.stop)
        server.launch()
    for server in servers:
        server.wait_until_ready()


def run_cluster(folder: Path, processes: int, port: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock", timeout=0), ExitStack() as running:
        settings = Settings(kafka=None, mongo=None)
        if settings.has_models:
            # Here, since a download may take longer than a service is given to start.
            _say(
                "Preparing the models; the first time takes minutes. SHAPECRAWL_MODELS=off does without them."
            )
            hub.prepare(settings, [settings.embedding_model, settings.subject_model])

        _say("Starting Kafka and MongoDB")
        kafka, mongo = Kafka(folder / "kafka"), Mongo(folder / "mongo")
        _start_together([kafka, mongo], running)

        _say("Starting the services")
        variables = {"SHAPECRAWL_KAFKA": kafka.address, "SHAPECRAWL_MONGO": mongo.address}
        variables |= {name: os.environ[name] for name in _SHARED_SETTINGS if name in os.environ}
        ports = free_ports(len(CRAWLING_SERVICES) * processes + 4)
        services: list[Server] = [
            Service(name, folder / f"{name}-{number}", ports.pop(), variables)
            for name in CRAWLING_SERVICES
            for number in range(1, processes + 1)
        ]
        services.append(Service("watcher", folder / "watcher", ports.pop(), variables))
        if settings.has_models:
            services.append(Service("embedder", folder / "embedder", ports.pop(), variables))
        port = port or ports.pop()
        serving = {"SHAPECRAWL_SERVE_PORT": str(port), "SHAPECRAWL_DATA": str(folder.resolve() / "search")}
        services.append(Service("search", folder / "search", ports.pop(), variables | serving))
        _start_together(services, running)

        for service in services:
            _say(f"  {service.folder.name:<10} {service.address}/metrics  {service.log}")
        _say(f"The pages and the API are at http://{HOST}:{port}/")
        _say("Ready. Ctrl-C ends everything and keeps the data. In another terminal:\n")
        for name, value in variables.items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        _say(f"{os.path.relpath(sysconfig.get_path('scripts'))}/shapecrawl crawl URL")
        while True:
            time.sleep(0.5)
            for server in (kafka, mongo, *services):
                server.check()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.cluster", description=__doc__)
    parser.add_argument("--data", type=Path, default="shapecrawl-data/cluster", help="default: %(default)s")
    parser.add_argument(
        "--processes",
        type=int,
        default=1,
        help="of each service but search, the watcher and the embedder; default: 1",
    )
    parser.add_argument("--port", type=int, default=0, help="of the pages and the API; default: a free one")
    options = parser.parse_args()
    if options.processes < 1:
        parser.error("--processes must be at least 1")
    interrupt_on_termination()
    try:
        run_cluster(options.data, options.processes, options.port)
    except Timeout:
        sys.exit(f"A cluster is already running on {options.data}. Stop it, or give another --data.")
    except (Unavailable, ServerFailed, ShapecrawlError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        _say("Stopped.")


if __name__ == "__main__":
    main()
