"""The hosts that this indexer owns and has work for."""

import time
from collections.abc import Collection, Iterable
from dataclasses import replace

from shapecrawl_control.host_delay import delay_of
from shapecrawl_indexer.frontier import host_health, pace
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.urls import Fetch, UrlStatus
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import HOSTS, HostRow, UrlRow

_SPARE_HOSTS = 2000


class Hosts:
    def __init__(self, store: Store, crawls: CrawlConfigs, settings: Settings) -> None:
        self._store = store
        self._crawls = crawls
        self._settings = settings
        self._rows: dict[str, HostRow] = {}
        self._stored: dict[str, HostRow] = {}
        self._free_at: dict[str, float] = {}
        self._touched: set[str] = set()

    def __getitem__(self, name: str) -> HostRow:
        return self._rows[name]

    @property
    def names(self) -> Collection[str]:
        return self._rows.keys()

    @property
    def touched(self) -> Collection[str]:
        """Since the last `save`."""
        return self._touched

    async def load(self, names: Iterable[str]) -> None:
        if missing := set(names) - self._rows.keys():
            found = await self._store.get(HOSTS, missing)
            self._stored.update(found)
            self._rows.update({name: found.get(name) or HostRow(name, slot_of(name)) for name in missing})

    def set(self, row: HostRow) -> None:
        self._rows[row.id] = row
        self._touched.add(row.id)

    def forget_answers(self, rows: Iterable[UrlRow]) -> None:
        for row in rows:
            if self._rows[row.host].answers:
                self.set(host_health.without_answers(self._rows[row.host], [row.id], time.time()))

    def forget_turn(self, name: str) -> None:
        """The host's delay has changed, so only the fetcher knows when it may next be asked."""
        self._free_at.pop(name, None)

    def delay(self, name: str, crawls: Collection[str]) -> float:
        return delay_of(self._rows[name], self._least(crawls))

    def window(self, name: str, crawls: Collection[str]) -> pace.Window:
        return pace.window_of(self._rows[name], self._least(crawls), self._free_at.get(name, 0))

    def observe(self, name: str, crawl: str, fetch: Fetch | None, status: UrlStatus | None) -> None:
        row, least = self._rows[name], self._least([crawl])
        if fetch:
            row = pace.after_answer(row, fetch)
        if fetch and (fetch.seconds or fetch.http_status is not None):
            self._free_at[name] = fetch.at + fetch.seconds + delay_of(row, least)
        if status and pace.is_hosts_fault(status):
            row = pace.after_failure(row, status, self._settings.retry_delay)
            metrics.BACKOFFS.labels(status.reason).inc(row.held_until > self._rows[name].held_until)
        elif status and status.outcome == "deferred":
            self._free_at[name] = status.not_before or 0
        elif fetch and fetch.http_status is not None and row.failures:
            row = replace(row, failures=0)
        # Stored as a hold, so that a pass does not wait for it and a restart does not forget it.
        free_at = self._free_at.get(name, 0)
        if row.crawl_delay > max(least, self._settings.horizon) and free_at > row.held_until:
            row = replace(row, held_until=free_at, held_for="crawl_delay")
        self.set(row)

    async def save(self) -> Collection[str]:
        """Returns the hosts that changed since the last call."""
        rows = [self._rows[name] for name in self._touched if self._worth_storing(self._rows[name])]
        await self._store.put(HOSTS, rows)
        self._stored.update({row.id: row for row in rows})
        touched, self._touched = self._touched, set()
        return touched

    def keep_only(self, names: Collection[str]) -> None:
        if len(self._rows) > 2 * len(names) + _SPARE_HOSTS:
            self.drop(self._rows.keys() - {*names, *self._touched})

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            self._rows.pop(name, None)
            self._stored.pop(name, None)
            self._free_at.pop(name, None)
            self._touched.discard(name)

    def _least(self, crawls: Collection[str]) -> float:
        """A host's pace is shared, so the most careful crawl sets it."""
        return max((self._crawls.current(name).settings.delay for name in crawls), default=0)

    def _worth_storing(self, row: HostRow) -> bool:
        stored = self._stored.get(row.id)
        return (
            stored is None
            or abs(row.response_seconds - stored.response_seconds) > 0.05 + stored.response_seconds / 4
            or replace(row, response_seconds=stored.response_seconds) != stored
        )
