"""The indexer's second consumer group, which keeps each image's file."""

import hashlib
from collections.abc import Sequence

from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.stage import Delivery, Stage
from shapecrawl_runtime.urls import host_of
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import BadRecord
from shapecrawl_schemas.topics import IMAGES_FOUND
from shapecrawl_store.interface import Store
from shapecrawl_store.progress import read_config
from shapecrawl_store.tables import HOSTS


class OriginalsStage(Stage):
    name = "originals"
    topics = (IMAGES_FOUND,)
    concurrency = 4

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    async def handle(self, batch: Sequence[Delivery[FoundImage]]) -> None:
        for delivery in batch if self._settings.keep_originals else ():
            if hashlib.sha256(delivery.body).hexdigest() != delivery.event.sha256:
                raise BadRecord("the file does not have the SHA-256 that its event names")
            added = delivery.event.visit is None
            config = await read_config(self._store, delivery.event.crawl)
            if not added and config.disowns(delivery.event.revision):
                continue
            host = (await self._store.get(HOSTS, [name := host_of(delivery.event.url)])).get(name)
            if host is None or host.purged_at < delivery.event.fetch.at:
                await self._store.put_file(delivery.event.sha256, delivery.body)
