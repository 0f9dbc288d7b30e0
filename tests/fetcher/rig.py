"""A fetcher in its service loop, with the test in the indexer's place."""

import asyncio
import io
import socket
import ssl
import subprocess
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp.abc import AbstractResolver, ResolveResult
from PIL import Image

from shapecrawl_fetcher.service import FetcherStage
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlConfig, CrawlSettings
from shapecrawl_schemas.records import Record, decode, encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG, TOPICS, URLS_TODO
from shapecrawl_schemas.urls import Task
from shapecrawl_web.urls import host_of

_OUTPUTS = ["pages.raw", "images.found", "urls.status", "dead.letters"]


def png(width: int = 64, height: int = 48) -> bytes:
    file = io.BytesIO()
    Image.new("RGB", (width, height), "red").save(file, "PNG")
    return file.getvalue()


def certified(tmp_path: Path) -> tuple[ssl.SSLContext, Path]:
    """A server's context for site.test, and its self-signed certificate."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site.test"
    options = ["-addext", "subjectAltName=DNS:site.test", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls, certificate


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


class StubResolver(AbstractResolver):
    """Knows only the names that a test gives it, so no look-up leaves the machine."""

    def __init__(self) -> None:
        self.names: dict[str, list[str] | OSError] = {}

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        known = self.names.get(host, socket.gaierror(socket.EAI_NONAME, "Name or service not known"))
        if isinstance(known, OSError):
            raise known
        return [
            ResolveResult(hostname=host, host=address, port=port, family=socket.AF_INET, proto=0, flags=0)
            for address in known
        ]

    async def close(self) -> None:
        pass


class Rig:
    def __init__(self, **settings: Any) -> None:
        # Without the request for tdmrep.json, which would shift what these tests count and time.
        usual = {"allow_nets": "127.0.0.0/8", "retry_delay": 0.05, "data_set_opt_outs": "notrain"}
        self.settings = Settings(**usual | settings)
        self.bus = MemoryBus(self.settings)
        self.crawls = CrawlConfigs(self.bus)
        self.resolver = StubResolver()
        self.stage = FetcherStage(self.bus, self.crawls, self.settings, self.resolver)
        self.loop = ServiceLoop(self.stage, self.bus, self.settings)
        self.records: list[Record] = []

    async def assigned(self, partitions: object) -> None:
        pass

    def waiting_for_a_place(self) -> int:
        """The tasks that `connections` holds back. While there is one, no further request can start."""
        return len(self.stage._memory.places._waiters or ())

    async def start(self) -> None:
        self._outputs = await self.bus.subscribe("test", _OUTPUTS, self)
        self._following = asyncio.create_task(self.crawls.run())
        self._running = asyncio.create_task(self.loop.run())
        await until(lambda: self.loop.ready)

    async def stop(self) -> None:
        self.loop.stop()
        await self._outputs.close()
        await self._running
        self._following.cancel()

    async def configure(self, state: str = "running", **settings: Any) -> None:
        revision = self.crawls.current("default").revision + 1
        config = CrawlConfig(
            name="default", revision=revision, state=state, settings=CrawlSettings(**settings)
        )
        await self.bus.publish([encode(CRAWLS_CONFIG, "default", config)])
        await self.crawls.at_revision("default", revision)

    async def configure_all(self, **fields: Any) -> None:
        config = CrawlConfig(name=ALL_CRAWLS, revision=self.crawls.current(ALL_CRAWLS).revision + 1, **fields)
        await self.bus.publish([encode(CRAWLS_CONFIG, ALL_CRAWLS, config)])
        await self.crawls.at_revision(ALL_CRAWLS, config.revision)

    async def send(self, *urls: str, **fields: Any) -> None:
        tasks = [Task(url=url, **{"visit": 0, **fields}) for url in urls]
        await self.bus.publish([encode(URLS_TODO, host_of(task.url), task) for task in tasks])

    async def results(self, count: int) -> list[Any]:
        """The next events. Their records are added to `records`."""
        records: list[Record] = []
        async with asyncio.timeout(20):
            while len(records) < count:
                records += await self._outputs.poll(count - len(records), 1)
        self.records += records
        return [decode(TOPICS[record.topic], record) for record in records]

    async def fetch(self, url: str, **fields: Any) -> Any:
        await self.send(url, **fields)
        return (await self.results(1))[0]

    async def verdict(self, url: str, **fields: Any) -> str:
        return verdict(await self.fetch(url, **fields))


def verdict(event: Any) -> str:
    """Such as `RawPage` or `failed timeout retry`."""
    if not hasattr(event, "outcome"):
        return type(event).__name__
    return " ".join(filter(None, [event.outcome, event.reason, "retry" if event.retry else ""]))


Start = Callable[..., Awaitable[Rig]]
