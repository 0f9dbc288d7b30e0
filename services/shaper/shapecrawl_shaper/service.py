"""The shaper's stage: each record of images.found ends in one on shapes.extracted or urls.status."""

import time
from collections.abc import Sequence

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.stage import Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import Record, decode
from shapecrawl_schemas.topics import IMAGES_FOUND, URLS_STATUS
from shapecrawl_shaper.job import shape_image
from shapecrawl_shaper.results import failure_record

# Enough to keep a worker busy while earlier results wait for the broker's acknowledgement.
_IMAGES_PER_WORKER = 8


class ShaperStage(Stage):
    name = "shaper"
    topics = (IMAGES_FOUND,)

    def __init__(self, bus: Bus, crawls: CrawlConfigs, settings: Settings, pool: WorkerPool) -> None:
        """The pool may be shared, so closing it is left to the caller."""
        self._bus = bus
        self._crawls = crawls
        self._pool = pool
        self._blurring = settings.blur_thumbnails
        self.concurrency = _IMAGES_PER_WORKER * pool.size

    async def handle(self, batch: Sequence[Delivery[FoundImage]]) -> None:
        records = [await self._result(delivery.event, delivery.body) for delivery in batch]
        await self._bus.publish(records)
        for record in records:
            if record.topic == URLS_STATUS.name:
                metrics.ERRORS.labels(self.name, decode(URLS_STATUS, record).reason).inc()

    async def _result(self, image: FoundImage, body: bytes) -> Record:
        crawl = await self._crawls.at_revision(image.crawl, image.revision)
        outlines = image.outlines or crawl.settings.outlines
        if image.detectors is None:
            image = image.model_copy(update={"detectors": crawl.settings.wanted_detectors})
        try:
            return await self._pool.run(shape_image, image, body, outlines, self._blurring)
        except WorkerLost as error:
            log.warning("image lost its worker", url=image.url[:200], detail=str(error))
            return failure_record(image, "worker_lost", f"the image was not traced: {error}", time.time())
