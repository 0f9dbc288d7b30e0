"""Handing a list's rows to the indexer, no faster than it takes them and the crawl gets on.

The store tells which rows it holds, so the same import resumes from wherever it was cut off.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from shapecrawl.actions.lists.fates import Totals, batches, fates_of, unsent
from shapecrawl.base import terminal
from shapecrawl.inputs.lists.image_list import Entry, ImageList
from shapecrawl_control.limits import holds_images, limit_reached
from shapecrawl_control.progress import has_work, read_config, read_progress
from shapecrawl_control.requests import ListRows, Request
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.urls import Discovery, UrlStatus
from shapecrawl_store.interface import Store

MOST_QUEUED = 50_000
"""The indexer's memory grows with the hosts that have URLs waiting."""
_POLL_SECONDS = 1
_WORDS = 300
_MOST_SHOWN = 10


class ListFeed:
    def __init__(self, crawl: str, lists: Sequence[ImageList], horizon: float) -> None:
        self.totals: Totals | None = None
        self._crawl = crawl
        self._lists = lists
        self._horizon = horizon

    async def send(self, store: Store, apply: Callable[[Request], Awaitable[object]]) -> None:
        async def send_batch(entries: Sequence[Entry]) -> bool:
            if new := await unsent(store, self._crawl, entries):
                config = await self._once_there_is_room(store)
                if config is None:
                    return False
                await apply(ListRows(rows=[_discovery(config, entry) for entry in new]))
            return True

        async for entries in batches(self._lists):
            if not await retry_while_unavailable("command", partial(send_batch, entries)):
                return

    async def report(self, store: Store) -> None:
        totals, shown = Totals(), 0
        async for entries in batches(self._lists):
            totals.add(
                await retry_while_unavailable("command", partial(fates_of, store, self._crawl, entries))
            )
            for entry in [entry for entry in entries if entry.fault][: _MOST_SHOWN - shown]:
                place = f"line {entry.line}" if entry.line else f"row {entry.row.number}"
                terminal.warn(f"{entry.row.file}, {place}: {entry.fault}")
                shown += 1
        terminal.note(str(totals))
        if totals.of("waiting") or totals.of("unsent"):
            terminal.note("The import is incomplete. The same command goes on, once nothing holds it back.")
        terminal.note("With --report, the same command lists each row's fate and its cause.")
        self.totals = totals

    async def _once_there_is_room(self, store: Store) -> CrawlConfig | None:
        """None if the crawl takes no more. URLs that wait for parked hosts hold nothing up."""
        while True:
            # First, or a limit that is reached between the reads would pass for parked hosts.
            working = await has_work(store, self._crawl, time.time(), self._horizon)
            config, progress = await read_config(store, self._crawl), await read_progress(store, self._crawl)
            now = time.time()
            if config.state in ("stopped", "deleted") or holds_images(
                limit_reached(config, progress.counts, now)
            ):
                return None
            if progress.queued < MOST_QUEUED or not working:
                return config
            await asyncio.sleep(_POLL_SECONDS)


def _discovery(config: CrawlConfig, entry: Entry) -> UrlStatus:
    found = Discovery(kind="image", imported=True, text=entry.row.caption[:_WORDS], written=entry.written)
    return UrlStatus(
        url=entry.url,
        crawl=config.name,
        revision=config.revision,
        outcome="discovered",
        at=time.time(),
        discovery=found,
        row=entry.row,
    )
