"""The parser as a stage: `pages.raw` in, `pages.parsed` out."""

from collections.abc import Sequence

from shapecrawl_parser.job import parse
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.stage import Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_runtime.workers.pool import JOBS_A_TRIP, WorkerPool
from shapecrawl_schemas.pages import RawPage
from shapecrawl_schemas.topics import PAGES_RAW

# Enough pages in hand that the workers stay busy while results wait for their acknowledgement.
_PAGES_PER_WORKER = 2 * JOBS_A_TRIP


class ParserStage(Stage):
    name = "parser"
    topics = (PAGES_RAW,)

    def __init__(self, bus: Bus, crawls: CrawlConfigs, settings: Settings, pool: WorkerPool) -> None:
        self._bus = bus
        self._crawls = crawls
        self._pool = pool
        self._opt_outs = frozenset(settings.opt_outs)
        self.concurrency = _PAGES_PER_WORKER * pool.size

    async def handle(self, batch: Sequence[Delivery[RawPage]]) -> None:
        for delivery in batch:
            page = delivery.event
            crawl = await self._crawls.at_revision(page.crawl, page.revision)
            records, links, images, cut = await self._pool.run_in_steps(
                parse, page, delivery.body, crawl.settings, self._opt_outs, crawl.classifier, crawl.sees
            )
            if cut:
                log.warning("sitemap or sheet too large or its gzip broken, read in part", url=page.url)
            if links or images:
                log.warning("page over a limit", url=page.url, links_left_out=links, images_left_out=images)
            # One by one, so that the part that closes the visit never arrives without the others.
            for record in records:
                await self._bus.publish([record])
