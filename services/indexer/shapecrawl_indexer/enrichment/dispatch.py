"""Handing out jobs on `images.todo`, each with its image's file.

- At most `job_window` are out for each kind of worker, so a slow model fills no topic and slows no crawl.
- A job is published before it is marked as leased, so a crash repeats work and loses none.
- A lease is only a safety net. It runs out only once its workers have read all that was sent, so jobs do not
  pile up on the topic while no embedder runs.
"""

import time
from collections.abc import Sequence
from typing import Any

from shapecrawl_indexer.enrichment.needs import subject_key
from shapecrawl_runtime.bus.interface import Bus, RecordTooLarge
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.retry import shield_with_grace
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.jobs import ImageJob, Worker
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import IMAGES_FOUND, IMAGES_TODO, Topic
from shapecrawl_store.interface import AtMost, Change, In, Store
from shapecrawl_store.tables import IMAGES, JOBS, LISTINGS, ImageRow, JobRow
from shapecrawl_store.tables.jobs import SUBJECT_OF
from shapecrawl_store.tables.sight import UNJUDGED_IMAGES

_BATCH = 16
_ATTEMPTS = 3
_FILE_WAIT_SECONDS = 2


class JobDispatcher:
    def __init__(
        self, store: Store, bus: Bus, shard: Shard, crawls: CrawlConfigs, settings: Settings
    ) -> None:
        self._crawls = crawls
        self._store = store
        self._bus = bus
        self._shard = shard
        self._settings = settings
        self._workers: tuple[Worker, ...] = ("shaper", "embedder") if settings.has_models else ("shaper",)

    async def take_back_leases(self) -> None:
        """Embedded, the jobs that were out have been lost with the last process's bus."""
        where = {"worker": In(["shaper", "embedder"]), "state": "leased"}
        while rows := await self._store.find(JOBS, where, limit=1000):
            await self._store.update(JOBS, [Change(row.id, {"state": "waiting", "due": 0}) for row in rows])

    async def advance(self) -> int:
        """Returns how many jobs it has dealt with."""
        dealt_with, now = 0, time.time()
        for worker in self._workers:
            own = {"worker": worker, "slot": self._shard}
            leased = await self._store.find(JOBS, {**own, "state": "leased"}, limit=self._settings.job_window)
            await self._expire([row for row in leased if row.due <= now], worker)
            room = min(self._settings.job_window - len(leased), _BATCH)
            where = {**own, "state": "waiting", "due": AtMost(now)}
            rows = await self._store.find(JOBS, where, order=["-urgent", "asked_at"], limit=room)
            await self._hand_out(rows)
            dealt_with += len(rows)
        return dealt_with

    async def _expire(self, rows: Sequence[JobRow], worker: Worker) -> None:
        if not rows:
            return
        if await self._is_behind(worker, IMAGES_TODO):
            renewed = {"due": time.time() + self._settings.lease}
            await self._store.update(JOBS, [Change(row.id, renewed, {"state": "leased"}) for row in rows])
            return
        for row in rows:
            if row.attempts + 1 < _ATTEMPTS:
                await self._change(row, state="waiting", attempts=row.attempts + 1)
            else:
                await self._change(
                    row, state="failed", problem="no result came; the dead letters may say why"
                )

    async def _hand_out(self, rows: Sequence[JobRow]) -> None:
        hashes = {row.sha256 for row in rows}
        images = await self._store.get(IMAGES, hashes)
        listings = await self._store.get(LISTINGS, hashes)
        for row in rows:
            # A withdrawn image gets its jobs again when it is listed again.
            if row.sha256 in images and row.sha256 in listings and listings[row.sha256].live:
                await self._hand_out_one(row, images[row.sha256])
            elif row.request.startswith(SUBJECT_OF):
                await self._hand_out_subject(row)
            elif row.job == "embedding" and (
                held := await self._store.find(UNJUDGED_IMAGES, {"sha256": row.sha256}, limit=1)
            ):
                await self._hand_out_one(row, held[0].result)
            else:
                await self._store.delete(JOBS, {"id": row.id, "asked_at": row.asked_at})

    async def _hand_out_subject(self, row: JobRow) -> None:
        name = row.request.removeprefix(SUBJECT_OF)
        config = self._crawls.current(name)
        if (subject := config.settings.visual_subject) and row.sha256 == subject_key(config):
            await self._send(row, subject.model_dump_json().encode(), width=1, height=1, of_subject=True)
        else:  # If it is we who lack the revision, the crawl's owner asks again.
            await self._store.delete(JOBS, {"id": row.id, "asked_at": row.asked_at})

    async def _hand_out_one(self, row: JobRow, image: ImageRow | ExtractedShapes) -> None:
        body = await self._store.blobs.get(row.sha256)
        if body is None and self._settings.clustered and await self._is_behind("originals", IMAGES_FOUND):
            await self._change(row, due=time.time() + _FILE_WAIT_SECONDS)
            return
        body = body or await self._store.blobs.get(row.sha256) or _smaller_copy(row, image)
        if not body:
            await self._change(row, state="failed", problem="its file was not kept")
            return
        await self._send(row, body, width=image.width, height=image.height)

    async def _send(self, row: JobRow, body: bytes, **fields: Any) -> None:
        version = row.version or self._settings.embedding_model
        job = ImageJob(sha256=row.sha256, job=row.job, version=version, asked_at=row.asked_at, **fields)

        async def send() -> None:
            await self._bus.publish([encode(IMAGES_TODO, row.sha256, job, body)])
            await self._change(row, state="leased", due=time.time() + self._settings.lease)

        try:
            await shield_with_grace(send(), self._settings.drain_seconds if self._settings.clustered else 0)
        except RecordTooLarge as error:
            await self._change(row, state="failed", problem=str(error))

    async def _change(self, row: JobRow, **fields: object) -> None:
        """Unless its result has come meanwhile, or it has been asked for anew."""
        await self._store.update(
            JOBS, [Change(row.id, fields, {"asked_at": row.asked_at, "state": row.state})]
        )

    async def _is_behind(self, group: str, topic: Topic[Any]) -> bool:
        return any((await self._bus.lags({group: [topic.name]})).values())


def _smaller_copy(row: JobRow, image: ImageRow | ExtractedShapes) -> bytes:
    """Models look at a few hundred pixels anyway. Detectors and exact tracing need the file."""
    if row.job == "embedding":
        return image.preview or image.thumbnail
    return image.preview if row.job == "subject" else b""
