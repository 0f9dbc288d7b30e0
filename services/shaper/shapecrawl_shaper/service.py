"""The shaper's stage.

Each record of images.found ends in one on shapes.extracted or urls.status. Each job on images.todo that needs
no model ends in one on images.enriched.
"""

import hashlib
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.stage import Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_runtime.workers.pool import JOBS_A_TRIP, WorkerLost, WorkerPool
from shapecrawl_schemas.crawls import OutlineLevel
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.jobs import WORKER_OF, Enrichment, ImageJob
from shapecrawl_schemas.records import Record, decode, encode
from shapecrawl_schemas.topics import IMAGES_ENRICHED, IMAGES_FOUND, IMAGES_TODO, URLS_STATUS
from shapecrawl_shaper.job import shape_image
from shapecrawl_shaper.recent import RecentResults
from shapecrawl_shaper.results import failure_record
from shapecrawl_shaper.stored_images import do_job

# Enough to keep a worker busy while earlier results wait for the broker's acknowledgement.
_IMAGES_PER_WORKER = 2 * JOBS_A_TRIP


class ShaperStage(Stage):
    name = "shaper"
    topics = (IMAGES_FOUND, IMAGES_TODO)

    def __init__(self, bus: Bus, crawls: CrawlConfigs, settings: Settings, pool: WorkerPool) -> None:
        """The pool may be shared, so closing it is left to the caller."""
        self._bus = bus
        self._crawls = crawls
        self._pool = pool
        self._recent = RecentResults()
        self._blurring = settings.blur_thumbnails
        self._previews = settings.has_models and not settings.keep_originals
        metrics.start(metrics.JOBS_DONE, ("outlines", "detectors"), ("done", "failed"))
        self.concurrency = _IMAGES_PER_WORKER * pool.size

    async def handle(self, batch: Sequence[Delivery[Any]]) -> None:
        records = []
        for delivery in batch:
            if isinstance(delivery.event, FoundImage):
                records.append(await self._result(delivery.event, delivery.body))
            elif WORKER_OF[delivery.event.job] == self.name:
                records.append(await self._enrichment(delivery.event, delivery.body))
        await self._bus.publish(records)
        for record in records:
            if record.topic == URLS_STATUS.name:
                metrics.ERRORS.labels(self.name, decode(URLS_STATUS, record).reason).inc()

    async def _enrichment(self, job: ImageJob, body: bytes) -> Record:
        try:
            result = await self._pool.run(do_job, job, body, self._blurring)
        except WorkerLost as error:
            result = Enrichment(**dict(job.reference()), problem=str(error))
        metrics.JOBS_DONE.labels(job.job, "failed" if result.problem else "done").inc()
        return encode(IMAGES_ENRICHED, job.sha256, result)

    async def _result(self, image: FoundImage, body: bytes) -> Record:
        crawl = await self._crawls.at_revision(image.crawl, image.revision)
        level: OutlineLevel = image.outlines or crawl.settings.outline_level
        if image.outlines == "fine" and image.best_outlines:
            level = "best"
        if image.detectors is None:
            image = image.model_copy(update={"detectors": crawl.settings.wanted_detectors})
        # Not the hash that the event names, or one false event would spoil the true one's result.
        key = hashlib.sha256(body).digest(), level, *(image.detectors or ())
        trace = partial(
            self._pool.run_in_steps, shape_image, image, body, level, self._blurring, self._previews
        )
        try:
            return await self._recent.result(key, image, trace)
        except WorkerLost as error:
            log.warning("image lost its worker", url=image.url[:200], detail=str(error))
            return failure_record(image, "worker_lost", f"the image was not traced: {error}", time.time())
