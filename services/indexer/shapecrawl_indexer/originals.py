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
        hosts, files = await self._store.get(HOSTS, {host_of(one.event.url) for one in batch}), {}
        for delivery in batch:
            image = delivery.event
            if hashlib.sha256(delivery.body).hexdigest() != image.sha256:
                raise BadRecord("the file does not have the SHA-256 that its event names")
            disowned = image.visit is not None and configs[image.crawl].disowns(image.revision)
            host = hosts.get(host_of(image.url))
            if not disowned and (host is None or host.purged_at < image.fetch.at):
                files[image.sha256] = delivery.body
        await self._store.blobs.put(files)
