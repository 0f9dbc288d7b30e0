"""Deleting a crawl. Its configuration says that it is deleted, so after a crash this simply runs again.

First each indexer forgets the crawl and leaves a receipt for its partitions. With all receipts in, nobody
writes the crawl's rows any more, and the owner of its name removes them.
"""

from shapecrawl_indexer.content.discard import end_grace
from shapecrawl_indexer.content.files import release_arrivals
from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.content.resolutions import Resolutions
from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables import ARRIVALS, RECEIPTS, RESOLUTIONS, TABLES, ReceiptRow

_BATCH = 200


class Deleter:
    def __init__(self, state: PartitionState, store: Store, crawls: CrawlConfigs) -> None:
        self._state = state
        self._store = store
        self._crawls = crawls
        self._finished: dict[str, int] = {}

    async def advance(self) -> None:
        for name, config in self._crawls.deleted.items():
            if self._finished.get(name) != config.revision and await self._do_our_part(config):
                self._finished[name] = config.revision

    async def _do_our_part(self, config: CrawlConfig) -> bool:
        """False while other indexers' receipts are missing."""
        name, shard, revision = config.name, self._state.shard, config.deleted_revision or config.revision
        shares = [f"{name}/{partition}" for partition in range(shard.count)]
        receipts = await self._store.get(RECEIPTS, [name, *shares])
        signed = {row.id for row in receipts.values() if row.revision >= revision}
        if name in signed:
            return True
        if own := {shares[partition] for partition in shard.partitions} - signed:
            async with self._state.locked() as parts:
                parts.crawl_db.outdated = True
            await self._store.put(RECEIPTS, [ReceiptRow(share, revision) for share in own])
        if not shard.owns(name):
            return True
        if not (signed | own).issuperset(shares):
            return False
        await self._remove_rows(name)
        await self._store.put(RECEIPTS, [ReceiptRow(name, revision)])
        return True

    async def _remove_rows(self, crawl: str) -> None:
        # Resolutions go first: they tell which images are to be listed anew, or no longer.
        while resolutions := await self._store.find(RESOLUTIONS, {"crawl": crawl}, limit=_BATCH):
            await Resolutions(self._store, Marks(self._store, grace=False)).delete(resolutions)
        for table in TABLES:
            if "crawl" in table.types and table is not ARRIVALS:
                while rows := await self._store.find(table, {"crawl": crawl}, limit=_BATCH):
                    await self._store.delete(table, {"id": In([row.id for row in rows])})
        await release_arrivals(self._store, {"crawl": crawl})
        await end_grace(self._store, crawl=crawl)
