"""An operator's requests: sending them, and learning that the indexer has applied them.

- Requests travel on the bus. The store is only read, to see them take effect.
- Each one is entered in the audit log before it is sent, so the log lacks no change.
- A request that was sent stands, even if its sender stops waiting.
- A command is stamped later than the last one on its subject, so a slow clock cannot make it look like a
  replay.
- The name of a crawl that is being deleted is used again only once the deletion has ended.
- A change of a crawl's outlines is followed by a request to reprocess its images, whoever sends it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from shapecrawl_control.access.audit import entry_for, signed
from shapecrawl_control.completion import caught_up, wait_for_added, wait_until_listed
from shapecrawl_control.progress import read_config
from shapecrawl_control.reprocessing import reprocess_command
from shapecrawl_control.requests import CrawlChange, ListRows, NewImage, Note, Replay, Request
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import publish_revision
from shapecrawl_schemas.crawls import Command, CrawlConfig
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG, IMAGES_FOUND, INDEX_COMMANDS, URLS_STATUS
from shapecrawl_schemas.urls import Discovery, UrlStatus
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import (
    HOSTS,
    RANKINGS,
    RECEIPTS,
    REPROCESSINGS,
    REVIEWS,
    URLS,
    HostRow,
    RankingRow,
)
from shapecrawl_store.tables.access import TOKENS
from shapecrawl_store.tables.watches import WATCHES
from shapecrawl_web.urls import host_of

_POLL_SECONDS = 0.05
_SEED_BATCH = 500


Confirmation = Callable[[], Awaitable[None]]
"""Returns once the indexer has applied the request."""


def takes_long(request: Request) -> bool:
    if isinstance(request, CrawlChange):
        return request.state == "deleted"
    return isinstance(request, NewImage) or (isinstance(request, Command) and request.action == "rank")


class _DeletionComesFirst(Exception):
    def __init__(self, revision: int) -> None:
        self.revision = revision


@dataclass(frozen=True)
class ControlClient:
    bus: Bus
    store: Store

    async def apply(self, request: Request, timeout: float | None = None) -> bool:
        """False if the request was sent, but still waits after `timeout` seconds."""
        confirmation = await self.send(request)
        try:
            async with asyncio.timeout(timeout):
                await confirmation()
        except TimeoutError:
            return False
        return True

    async def send(self, request: Request) -> Confirmation:
        request = signed(request)
        entry = await entry_for(request, self.store)
        if entry:
            await self.bus.publish([_request_record(entry)], urgent=True)
        if isinstance(request, Note):
            return partial(caught_up, self.bus, "indexer", (INDEX_COMMANDS,))
        if isinstance(request, ListRows):
            # Not as commands, which never expire: a list may have millions of rows.
            await self.bus.publish([encode(URLS_STATUS, host_of(row.url), row) for row in request.rows])
            return partial(caught_up, self.bus, "indexer", (URLS_STATUS,))
        if isinstance(request, NewImage):
            await self.bus.publish([encode(IMAGES_FOUND, request.image.sha256, request.image, request.body)])
            return partial(wait_for_added, self.bus, self.store)
        if isinstance(request, Replay):
            await self.bus.publish([_request_record(event) for event in request.events])
            return self._commands_applied
        if isinstance(request, Command):
            if request.reprocess:  # Not stamped anew, since its sender knows it by its id.
                await self.bus.publish([_request_record(request)], urgent=True)
                return partial(self._noted, request)
            if request.watch:
                known = (await self.store.get(WATCHES, [request.subject])).get(request.subject)
                await self._publish(request, after=known.commanded_at if known else 0)
                return partial(caught_up, self.bus, "indexer", (INDEX_COMMANDS,))
            if request.token:
                held = (await self.store.get(TOKENS, [request.subject])).get(request.subject)
                await self._publish(request, after=held.commanded_at if held else 0)
                return partial(caught_up, self.bus, "indexer", (INDEX_COMMANDS,))
            if request.action == "rank":
                return partial(self._ranked, await self._ask_for_ranks(request))
            if request.action == "review":
                earlier = (await self.store.get(REVIEWS, [request.subject])).get(request.subject)
                await self._publish(request, after=earlier.at if earlier else 0)
                return partial(caught_up, self.bus, "indexer", (INDEX_COMMANDS,))
            return partial(self._obeyed, await self._command(request))
        config, seeds = await self.change(request), request.seeds
        if config.state == "deleted":
            return partial(self._deleted, config.name, config.deleted_revision)
        if not request.starts and not seeds:
            return partial(self._stored, config)
        if not seeds and config.settings.like:
            seeded = await self.store.find(URLS, {"crawl": config.name, "seed": True}, limit=1)
            seeds = [] if seeded else config.settings.like
        await self._submit(config, seeds)
        return partial(caught_up, self.bus, "indexer", (CRAWLS_CONFIG, INDEX_COMMANDS))

    async def change(self, change: CrawlChange) -> CrawlConfig:
        """Publishes the crawl's next revision. It waits only to reuse a name that is still being deleted."""
        cleared, before = 0, CrawlConfig(name=change.name)

        def revise(standing: CrawlConfig) -> CrawlConfig:
            nonlocal before
            before = standing
            config = change.made_to(standing, time.time())
            if standing.state == "deleted" and change.starts and config.deleted_revision > cleared:
                raise _DeletionComesFirst(config.deleted_revision)
            return config

        while True:
            try:
                config = await publish_revision(self.bus, change.name, revise)
                break
            except _DeletionComesFirst as deletion:
                cleared = deletion.revision
                await self._deleted(change.name, cleared)
        level = config.settings.outline_level
        existed = before.revision > 0 and "deleted" not in (before.state, config.state)
        if existed and level != before.settings.outline_level:
            await self.send(signed(reprocess_command(config.name, detectors=[], outlines=level), change.by))
        return config

    async def _submit(self, config: CrawlConfig, seeds: Sequence[str]) -> None:
        found = partial(
            UrlStatus,
            crawl=config.name,
            revision=config.revision,
            outcome="discovered",
            at=config.changed_at,
            discovery=Discovery(seed=True),
        )
        for start in range(0, len(seeds), _SEED_BATCH):
            batch = seeds[start : start + _SEED_BATCH]
            await self.bus.publish([_request_record(found(url=url)) for url in batch])

    async def _commands_applied(self) -> None:
        await caught_up(self.bus, "indexer", (INDEX_COMMANDS,))
        await wait_until_listed(self.store)

    async def _deleted(self, name: str, revision: int) -> None:
        while True:
            receipt = (await self.store.get(RECEIPTS, [name])).get(name)
            if receipt and min(receipt.revision, (await read_config(self.store, name)).revision) >= revision:
                return await wait_until_listed(self.store)
            await asyncio.sleep(_POLL_SECONDS)

    async def _ask_for_ranks(self, command: Command) -> Command:
        return await self._publish(command, after=(await self._ranking(command.subject)).asked_at)

    async def _ranked(self, command: Command) -> None:
        while (await self._ranking(command.subject)).answers < command.at:
            if (await read_config(self.store, command.subject)).state == "deleted":
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _ranking(self, crawl: str) -> RankingRow:
        return (await self.store.get(RANKINGS, [crawl])).get(crawl) or RankingRow(crawl, crawl)

    async def _command(self, command: Command) -> Command:
        return await self._publish(command, after=(await self._host(command.subject)).commanded_at)

    async def _publish(self, command: Command, after: float) -> Command:
        # The indexer takes a command for a replay unless it is later than the last, whatever our clock says.
        command = command.model_copy(update={"at": max(time.time(), after + 0.001)})
        await self.bus.publish([encode(INDEX_COMMANDS, command.subject, command)], urgent=True)
        return command

    async def _stored(self, config: CrawlConfig) -> None:
        while (await read_config(self.store, config.name)).revision < config.revision:
            await asyncio.sleep(_POLL_SECONDS)

    async def _noted(self, command: Command) -> None:
        while not await self.store.get(REPROCESSINGS, [command.event_id()]):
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
            await wait_until_listed(self.store)

    async def _host(self, name: str) -> HostRow:
        return (await self.store.get(HOSTS, [name])).get(name) or HostRow(name, 0)


def _request_record(event: Command | UrlStatus) -> Record:
    """A seed travels inside a command, since only that topic never expires."""
    if isinstance(event, UrlStatus):
        event = Command(action="requeue", subject=host_of(event.url), at=event.at, seed=event)
    return encode(INDEX_COMMANDS, event.subject, event)


def _in_force(command: Command, host: HostRow) -> bool:
    match command.action:
        case "block" | "unblock":
            return host.blocked == (command.action == "block")
        case "slow" if command.at_once:
            return host.at_once == command.at_once
        case "slow":
            return host.least_delay == command.delay
        case _:
            return host.purged_at >= command.at
