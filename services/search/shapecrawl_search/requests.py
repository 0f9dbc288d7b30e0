"""An operator's requests: sending them, and learning that the indexer has applied them.

Two senders may choose the same next revision of a crawl. The topic has one partition, so all agree on
whose came first. That one stands, and the other sender makes its change again on top of it.
"""

import asyncio
import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import Field

from shapecrawl_runtime.bus import Bus
from shapecrawl_schemas.base import CrawlName, Model
from shapecrawl_schemas.crawls import Command, CrawlConfig, CrawlSettings, CrawlState
from shapecrawl_schemas.records import BadRecord, Record, decode, encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG, INDEX_COMMANDS
from shapecrawl_store.interface import Above, Store
from shapecrawl_store.tables import CRAWLS, HOSTS, LISTINGS, HostRow

_POLL_SECONDS = 0.05


class CrawlChange(Model):
    """What is None stays as it is."""

    name: CrawlName
    state: CrawlState | None = None
    settings: CrawlSettings | None = None
    bandwidth: int | None = Field(default=None, ge=0)
    """0 lifts the cap."""

    def made_to(self, config: CrawlConfig, now: float) -> CrawlConfig:
        return CrawlConfig(
            name=self.name,
            revision=config.revision + 1,
            state=self.state or config.state,
            settings=self.settings or config.settings,
            bandwidth=config.bandwidth if self.bandwidth is None else self.bandwidth or None,
            changed_at=now,
        )


Request = CrawlChange | Command


@dataclass(frozen=True)
class Requests:
    bus: Bus
    store: Store

    async def apply(self, request: Request, patience: float | None = None) -> bool:
        """False if the request was sent, but still waits after `patience` seconds."""
        sent = await (self.change(request) if isinstance(request, CrawlChange) else self._command(request))
        try:
            async with asyncio.timeout(patience):
                await (self._stored(sent) if isinstance(sent, CrawlConfig) else self._obeyed(sent))
        except TimeoutError:
            return False
        return True

    async def change(self, change: CrawlChange) -> CrawlConfig:
        """Publishes the crawl's next revision, without waiting for the indexer."""
        standing, sent = CrawlConfig(name=change.name), None
        async with contextlib.aclosing(self.bus.follow(CRAWLS_CONFIG.name)) as batches:
            while True:
                for config in _configs(await anext(batches), change.name):
                    if config.revision > standing.revision or not standing.revision:
                        standing = config
                    if config == sent:
                        if standing is config:
                            return config
                        sent = None
                if sent is None:
                    sent = change.made_to(standing, time.time())
                    await self.bus.publish([encode(CRAWLS_CONFIG, sent.name, sent)], urgent=True)

    async def _command(self, command: Command) -> Command:
        # The indexer takes a command for a replay unless it is later than the last, whatever our clock says.
        host = await self._host(command.subject)
        command = command.model_copy(update={"at": max(time.time(), host.commanded_at + 0.001)})
        await self.bus.publish([encode(INDEX_COMMANDS, command.subject, command)], urgent=True)
        return command

    async def _stored(self, config: CrawlConfig) -> None:
        while True:
            row = (await self.store.get(CRAWLS, [config.name])).get(config.name)
            if row and row.config.revision >= config.revision:
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _obeyed(self, command: Command) -> None:
        while True:
            host = await self._host(command.subject)
            if host.commanded_at < command.at:
                await asyncio.sleep(_POLL_SECONDS)
            elif host.commanded_at == command.at or _in_force(command, host):
                break
            else:  # A later one overtook it.
                command = await self._command(command)
        if command.action == "purge":
            await self._unlisted()

    async def _unlisted(self) -> None:
        """Until search has let go of the images that are marked for it now."""
        marked = {"dirty": Above(0)}
        newest = await self.store.find(LISTINGS, marked, order=["-dirty"], limit=1)
        while newest:
            oldest = await self.store.find(LISTINGS, marked, order=["dirty"], limit=1)
            if not oldest or oldest[0].dirty > newest[0].dirty:
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _host(self, name: str) -> HostRow:
        return (await self.store.get(HOSTS, [name])).get(name) or HostRow(name, 0)


def _configs(records: Sequence[Record], name: str) -> Iterator[CrawlConfig]:
    for record in records:
        with contextlib.suppress(BadRecord):
            if (config := decode(CRAWLS_CONFIG, record)).name == name:
                yield config


def _in_force(command: Command, host: HostRow) -> bool:
    match command.action:
        case "block" | "unblock":
            return host.blocked == (command.action == "block")
        case "slow":
            return host.least_delay == command.delay
        case "purge":
            return host.purged_at >= command.at
