"""A container's command and environment, run as a process on loopback."""

import json
import re
import sysconfig
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from scripts.reference import ROOT
from scripts.servers import HOST, Server, free_ports

_BASE_STAGE = (ROOT / "Dockerfile").read_text().partition(" AS base\n")[2]
[_PROGRAM] = json.loads(re.search(r"^ENTRYPOINT (.*)", _BASE_STAGE, re.MULTILINE)[1])
_IMAGE_VARIABLES = dict(re.findall(r"(SHAPECRAWL_\w+)=(\S+)", _BASE_STAGE))
_ROOTED = re.compile(r"(^|File=)(?=/)")


class Container(Server):
    """Its paths move under `folder`, and what it would offer on all addresses moves to loopback."""

    def __init__(self, folder, arguments, variables):
        super().__init__(folder)
        self.command = [Path(sysconfig.get_path("scripts"), _PROGRAM), *arguments]
        self.ports = {}
        given = _IMAGE_VARIABLES | variables
        self.variables = {
            name: _ROOTED.sub(lambda found: f"{found[1]}{self.folder}", value)
            for name, value in given.items()
        }
        for kind, usual in ("METRICS", None), ("SERVE", 8000):
            if host := given.get(f"SHAPECRAWL_{kind}_HOST"):
                assert host == "0.0.0.0", "nothing outside the container could reach it"
                [port] = free_ports(1)
                self.ports[int(given.get(f"SHAPECRAWL_{kind}_PORT", usual))] = port
                self.variables |= {f"SHAPECRAWL_{kind}_HOST": HOST, f"SHAPECRAWL_{kind}_PORT": str(port)}

    @property
    def address(self):
        return f"http://{HOST}:{self.variables['SHAPECRAWL_METRICS_PORT']}"

    def path(self, inside):
        return self.folder / inside.lstrip("/")

    def get(self, port, path, **options):
        """`port` is the container's own."""
        return httpx.get(f"http://{HOST}:{self.ports[port]}{path}", trust_env=False, **options)

    def _prepare(self):
        return self.command

    def _ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.address}/readyz", trust_env=False).is_success


@contextmanager
def running(containers):
    """All are ready on entry, and must end cleanly on SIGTERM."""
    with ExitStack() as started:
        for container in containers:
            started.callback(container.kill)
            container.launch()
        for container in containers:
            container.wait_until_ready()
        yield
        for container in containers:
            container.check()
            container.process.terminate()
        for container in containers:
            assert container.process.wait(45) == 0, container.log.read_text()
