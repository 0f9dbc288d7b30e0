"""The indexer's second consumer group, which keeps each image's file."""

import hashlib
import time
from collections.abc import Sequence

from shapecrawl_control.progress import read_config
from shapecrawl_indexer.content.files import FIRST_CHECK_SECONDS
from shapecrawl_indexer.content.resolutions import ADDED
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_runtime.service.stage import Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import BadRecord
from shapecrawl_schemas.topics import IMAGES_FOUND
from shapecrawl_store.interface import Store
from shapecrawl_store.removals import removed_among
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import ARRIVALS, HOSTS, ArrivalRow, url_id
from shapecrawl_web.urls import host_of

_LINGER_SECONDS = 0.3


class OriginalsStage(Stage):
    name = "originals"
    topics = (IMAGES_FOUND,)
    # One fetch from the broker bounds a batch's bytes.
    batch_size = 100

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def linger(self) -> float:
        return _LINGER_SECONDS

    async def handle(self, batch: Sequence[Delivery[FoundImage]]) -> None:
        if not self._settings.keep_originals:
            return
        configs = {name: await read_config(self._store, name) for name in {one.event.crawl for one in batch}}
        hosts = await self._store.get(HOSTS, {host_of(one.event.url) for one in batch})
        removed = await removed_among(self._store, {one.event.sha256 for one in batch})
        arrivals, files = [], {}
        for delivery in batch:
            image = delivery.event
            if hashlib.sha256(delivery.body).hexdigest() != image.sha256:
                raise BadRecord("the file does not have the SHA-256 that its event names")
            disowned = image.visit is not None and configs[image.crawl].disowns(image.revision)
            host = hosts.get(host_of(image.url))
            purged = host is not None and host.purged_at >= image.fetch.at
            if not (disowned or purged or image.sha256 in removed):
                arrivals.append(_arrival(image))
                files[image.sha256] = delivery.body
        await self._store.put(ARRIVALS, arrivals)
        await self._store.blobs.put(files)


def _arrival(image: FoundImage) -> ArrivalRow:
    crawl = ADDED if image.visit is None else image.crawl
    source = url_id(crawl, image.url)
    return ArrivalRow(
        row_id(image.sha256, source),
        image.sha256,
        slot_of(image.sha256),
        crawl,
        host_of(image.url),
        source,
        image.visit,
        at=image.fetch.at,
        check_at=time.time() + FIRST_CHECK_SECONDS,
    )
