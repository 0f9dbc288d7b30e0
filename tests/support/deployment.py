"""The installed command, in either mode, as a user runs it."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

from aiokafka.admin import AIOKafkaAdminClient

from scripts.cluster import CRAWLING_SERVICES, Service
from scripts.servers import free_ports


class Deployment:
    """Embedded, unless `variables` name a cluster; then `start` runs its services."""

    def __init__(self, folder, variables=None):
        self.folder = folder
        self.variables = {
            "SHAPECRAWL_DATA": str(folder / "data"),
            "SHAPECRAWL_ALLOW_NETS": "127.0.0.0/8",
            **(variables or {}),
        }
        self.services = []
        self._ports = set()
        self._running = ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._running.close()

    @property
    def clustered(self):
        return "SHAPECRAWL_KAFKA" in self.variables

    @property
    def settings(self):
        """The variables, as arguments of `Settings`."""
        return {name.removeprefix("SHAPECRAWL_").lower(): value for name, value in self.variables.items()}

    def start(self, processes=1, names=CRAWLING_SERVICES):
        """Returns when each group is stable with all its members."""
        if not self.clustered:
            return self
        for name in list(names) * processes:
            self.add(name)
        for service in self.services:
            service.wait_until_ready()
        asyncio.run(self._groups_stable([name for name in names if name != "search"]))
        for service in self.services:
            service.wait_until_ready()
        return self

    def add(self, name):
        """One more process of a service, which is not waited for."""
        while (ports := free_ports(2)) and not self._ports.isdisjoint(ports):
            pass
        folder, variables = self.folder / f"{name}-{len(self._ports) // 2}", self.variables
        self._ports.update(ports)
        if name == "search":
            variables = variables | {"SHAPECRAWL_SERVE_PORT": str(ports[1]), "SHAPECRAWL_DATA": str(folder)}
        self.services.append(service := Service(name, folder, ports[0], variables))
        # A clean stop costs a quarter of a start. Tests that are about it stop the service themselves.
        self._running.callback(service.kill)
        service.launch()

    def launch(self, *arguments, **variables):
        """The command, left running."""
        log = self._running.enter_context((self.folder / f"{arguments[0]}.log").open("w"))
        environment = self._environment() | variables
        process = subprocess.Popen(_command(arguments), env=environment, stdout=log, stderr=log)
        self._running.callback(process.wait)
        self._running.callback(process.kill)
        return process

    def run(self, *arguments, check=True, timeout=200):
        done = subprocess.run(
            _command(arguments), env=self._environment(), capture_output=True, text=True, timeout=timeout
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments).stdout.splitlines()]

    def _environment(self):
        return os.environ | self.variables

    async def _groups_stable(self, names):
        admin = AIOKafkaAdminClient(bootstrap_servers=self.variables["SHAPECRAWL_KAFKA"])
        await admin.start()
        try:
            async with asyncio.timeout(90):
                for name in names:
                    wanted = "Stable", sum(service.name == name for service in self.services)
                    while await _group(admin, self.variables["SHAPECRAWL_PREFIX"] + name) != wanted:
                        await asyncio.sleep(0.2)
        finally:
            await admin.close()


async def _group(admin, name):
    (response,) = await admin.describe_consumer_groups([name])
    group = response.to_object()["groups"][0]
    return group["state"], len(group["members"])


def _command(arguments):
    return [sys.executable, "-m", "shapecrawl", *map(str, arguments)]


def eventually(condition, seconds=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return value
