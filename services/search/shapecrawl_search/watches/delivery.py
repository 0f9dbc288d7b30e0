"""Sending the matches that wait for a webhook. Each watch has its own task, so none holds up another."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.watches import Call, WatchReport
from shapecrawl_search.watches.webhooks import Caller
from shapecrawl_store.interface import AtMost, In, Store, Where
from shapecrawl_store.tables.watches import MATCHES, WATCHES

Report = Callable[[WatchReport], Awaitable[None]]
"""Returns once the indexer has stored it."""

_BATCH = 200
# What was sent and not yet reported is sent again after a kill.
_REPORT_SECONDS = 2


def due_calls(shard: Shard) -> Where:
    return {"delivery": "pending", "due": AtMost(time.time()), "slot": shard}


class Deliveries:
    def __init__(self, store: Store, shard: Shard, caller: Caller, report: Report) -> None:
        self._store = store
        self._shard = shard
        self._caller = caller
        self._report = report
        self._busy: set[str] = set()

    async def start_due(self, tasks: asyncio.TaskGroup) -> None:
        waiting = await self._store.count(MATCHES, due_calls(self._shard), by=["watch"])
        if names := {name for (name,) in waiting} - self._busy:
            rested = {"id": In(names), "live": True, "held_until": AtMost(time.time())}
            for (name,) in await self._store.count(WATCHES, rested, by=["id"]):
                self._busy.add(name)
                task = tasks.create_task(retry_while_unavailable("watcher", partial(self._send, name)))
                task.add_done_callback(partial(self._ended, name))

    def _ended(self, name: str, _task: object) -> None:
        self._busy.discard(name)

    async def _send(self, name: str) -> None:
        """Until none is due, or a call fails."""
        while True:
            where = {**due_calls(self._shard), "watch": name}
            matches = await self._store.find(MATCHES, where, order=["due"], limit=_BATCH)
            row = (await self._store.get(WATCHES, [name])).get(name)
            if not matches or not row or not row.watch or row.held_until > time.time():
                return
            calls, until = [], time.monotonic() + _REPORT_SECONDS
            for match in matches:
                problem = await self._caller.call(row.watch, match.match)
                calls.append(Call(match=match.id, attempt=match.attempts + 1, problem=problem))
                metrics.WEBHOOK_CALLS.labels("failed" if problem else "accepted").inc()
                if problem or time.monotonic() > until:
                    break
            await self._report(WatchReport(at=time.time(), calls=calls))
            if problem:
                log.warning("webhook failed", watch=name, detail=problem)
                return
