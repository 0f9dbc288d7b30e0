"""Turning the frontier's choices into tasks, and putting back what has become due.

A task is published before its row is marked as leased, so a crash repeats work and loses none. No more first
visits are out than a crawl's limits have room for.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from shapecrawl_control.host_delay import at_once_of
from shapecrawl_control.limits import Room, deadline, has_limits, room_of, unjudged_in
from shapecrawl_indexer.admission import Admission
from shapecrawl_indexer.content.inlines import inline_bodies
from shapecrawl_indexer.content.sightings import Sightings
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.frontier.scheduler import CrawlQueue, Lease
from shapecrawl_indexer.recrawl.scheduler import Revisits
from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.outlinks import leads_to_sitemaps
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import URLS_TODO
from shapecrawl_schemas.urls import Task
from shapecrawl_store.interface import AtMost, Change, In
from shapecrawl_store.tables import URLS, UrlRow

_QUEUES_PER_ROUND = 100
_LOADS_PER_ROUND = 4
TASKS_PER_ROUND = 256
_DUE_PER_ROUND = 1000


class Dispatcher:
    def __init__(
        self,
        crawl_db: CrawlDb,
        admission: Admission,
        revisits: Revisits,
        crawls: CrawlConfigs,
        settings: Settings,
    ) -> None:
        self._revisits = revisits
        self._crawl_db = crawl_db
        self._admission = admission
        self._crawls = crawls
        self._settings = settings

    async def requeue_due(self, crawls: Sequence[str], now: float) -> None:
        """Retries whose time has come, and leases that ran out. A reissue keeps its visit number."""
        await self._crawl_db.heads.wake(self._crawl_db.shard, now)
        where = {"queue": In(["retry", "leased"]), "crawl": In(crawls), "due": AtMost(now)}
        rows = await self._crawl_db.store.find(
            URLS, {**where, "slot": self._crawl_db.shard}, limit=_DUE_PER_ROUND
        )
        await self._crawl_db.change([(row, transitions.enqueued(row)) for row in rows])

    async def choose(self, crawls: Iterable[str], now: float) -> list[UrlRow]:
        """The rows to issue next. The frontier counts them as out from here on."""
        store, frontier = self._crawl_db.store, self._crawl_db.frontier
        rooms = await self._rooms(crawls, now)
        loads = 0
        while True:
            await self._refill_queues()
            came = loads < _LOADS_PER_ROUND and await self._load_hosts(rooms, now)
            loads += came
            leases = self._take(rooms, now)
            stored = await store.get(URLS, [lease.id for lease in leases])
            rows = []
            for lease in leases:
                # A host queue may still name a row that has moved to another queue.
                row = stored.get(lease.id)
                if row and row.queue == lease.queue:
                    rows.append(row)
                else:
                    frontier.settle(lease.id)
            rows = await self._still_wanted(rows)
            if rows or not (came or leases or frontier.needs_refill(1)):
                break
        self._revisits.spend(row for row in rows if row.queue == "revisits")
        return rows

    async def tasks(self, rows: Sequence[UrlRow], now: float) -> list[Record]:
        reserved = await Sightings(self._crawl_db.store).reserved_by_pages(rows)
        bodies = await inline_bodies(self._crawl_db.store, rows)
        return [
            encode(URLS_TODO, row.host, self._task(row, now, bodies.get(row.id), reserved.get(row.id)))
            for row in rows
        ]

    async def mark_leased(self, rows: Sequence[UrlRow], now: float) -> None:
        """A quick result may have closed the visit already, and then nothing is written."""
        fields = transitions.leased(until=now + self._settings.lease)
        await self._crawl_db.store.update(
            URLS, [Change(row.id, fields, {"visit": row.visit}) for row in rows]
        )

    async def _still_wanted(self, rows: Sequence[UrlRow]) -> list[UrlRow]:
        """A crawl's bounds may have narrowed, or a trap shown itself, since a URL was queued."""
        dropped: set[str] = set()
        for crawl in {row.crawl for row in rows}:
            alike = [row for row in rows if row.crawl == crawl]
            dropped |= await self._admission.drop_unwanted(self._crawls.current(crawl), alike)
        for url_id in dropped:
            self._crawl_db.frontier.settle(url_id)
        return [row for row in rows if row.id not in dropped]

    async def _refill_queues(self) -> None:
        frontier = self._crawl_db.frontier
        for host_queue in frontier.needs_refill(_QUEUES_PER_ROUND):
            where, limit = (
                {"crawl": host_queue.crawl, "queue": host_queue.queue, "host": host_queue.host},
                host_queue.capacity,
            )
            rows = await self._crawl_db.store.find(URLS, where, order=["-priority", "due"], limit=limit)
            frontier.refill(host_queue, rows, more=len(rows) == limit)

    async def _load_hosts(self, rooms: Mapping[str, Room], now: float) -> bool:
        """So many that none in the store should go before the tasks that there is room for."""
        frontier, free = self._crawl_db.frontier, self._free()
        if free <= 0 or frontier.needs_refill(1):
            return False
        allowances = self._allowances(rooms, {crawl: self._revisits.tokens(crawl) for crawl in rooms})
        frontier.line_up(now, allowances)
        wanted = {key: math.ceil(min(free, tasks)) for key, tasks in allowances.items() if tasks > 0}
        for crawl, focus in frontier.focuses.items():
            if (crawl, "pages") in wanted:
                wanted[crawl, "pages"] = focus.pages
        came = await self._crawl_db.heads.load_next(self._crawl_db.shard, wanted)
        await self._refill_queues()
        return came

    def _free(self) -> int:
        return min(self._settings.window - len(self._crawl_db.frontier.leases), TASKS_PER_ROUND)

    def _allowances(self, rooms: Mapping[str, Room], revisits: Mapping[str, int]) -> dict[CrawlQueue, float]:
        out, allowances = self._crawl_db.frontier.out, dict[CrawlQueue, float]()
        for crawl, room in rooms.items():
            left = room.together - out[crawl, "pages"] - out[crawl, "images"] - out[crawl, "ahead"]
            allowances[crawl, "ahead"] = allowances[crawl, "images"] = left
            allowances[crawl, "pages"] = min(room.pages - out[crawl, "pages"], left)
            allowances[crawl, "revisits"] = revisits[crawl]
            config = self._crawls.current(crawl)
            if config.settings.awaits_examples(config.classifier):
                allowances[crawl, "pages"] = allowances[crawl, "revisits"] = 0
        return allowances

    async def _rooms(self, crawls: Iterable[str], now: float) -> dict[str, Room]:
        rooms = {}
        for crawl in crawls:
            config = self._crawls.current(crawl)
            counts = await self._crawl_db.counters.total(crawl) if has_limits(config.settings) else Counter()
            rooms[crawl] = self._within_sight(config, room_of(config, counts, now))
        return rooms

    def _within_sight(self, config: CrawlConfig, room: Room) -> Room:
        """A crawl that goes by sight keeps pace with the model, or its verdicts would steer nothing."""
        settings = self._settings
        if config.sight is None:
            return room
        if config.sight.problem or config.awaits_sight(
            settings.embedding_model if settings.has_models else None
        ):
            return Room(0, 0)
        if not config.sees:
            return room
        waiting = unjudged_in(self._crawl_db.counters.own(config.name))
        return Room(room.pages, min(room.together, math.ceil(settings.job_window / 4)) - waiting)

    def _take(self, rooms: Mapping[str, Room], now: float) -> list[Lease]:
        """In steps that no crawl's pages and images can overrun together."""
        frontier, leases = self._crawl_db.frontier, list[Lease]()
        free = self._free()
        revisits = {crawl: self._revisits.tokens(crawl) for crawl in rooms}
        while True:
            step, allowances = free - len(leases), self._allowances(rooms, revisits)
            for crawl in rooms:
                if 0 < (left := allowances[crawl, "images"]) < step:
                    step = int(left)
            taken = frontier.take(now, step, allowances)
            leases += taken
            if len(taken) < step or len(leases) >= free:
                return leases
            for lease in taken:
                revisits[lease.crawl] -= lease.queue == "revisits"

    def _task(self, row: UrlRow, now: float, body: bytes | None, page_reserved: list[str] | None) -> Task:
        hosts = self._crawl_db.hosts
        # Only a stored copy can be unchanged.
        held = row.state == "fetched"
        ends_at = deadline(self._crawls.current(row.crawl)) if row.state == "queued" else math.inf
        return Task(
            url=row.url,
            crawl=row.crawl,
            visit=row.visit,
            revision=self._crawls.current(row.crawl).revision,
            kind=row.kind,
            sheet=row.sheet,
            body=body,
            delay=hosts.delay(row.host, self._crawl_db.frontier.crawls_on(row.host)),
            at_once=at_once_of(hosts[row.host]),
            not_before=hosts[row.host].held_until,
            # Well before the lease ends, so that a task and its reissue are not both fetched.
            expires=min(now + self._settings.lease / 2, ends_at),
            etag=row.etag if held else None,
            last_modified=row.last_modified if held else None,
            last_hash=row.body_hash if held else None,
            reserved=row.reserved if held else None,
            written=row.written or None,
            page=row.page,
            page_reserved=page_reserved,
            text=row.text if row.kind == "image" else "",
            ask_sitemaps=leads_to_sitemaps(row, self._crawls.current(row.crawl).settings),
        )
