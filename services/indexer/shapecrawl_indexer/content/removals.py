"""Taking one image out for good, and letting it in again."""

from collections.abc import Collection

from shapecrawl_indexer.content.files import release_arrivals
from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.urls.transitions import REMOVED
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.records import BadRecord
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables import REMOVALS, URLS, RemovalRow
from shapecrawl_store.tables.watches import MATCHES


async def obey_removal(store: Store, command: Command, crawls: Collection[str]) -> None:
    if command.action not in ("purge", "unblock"):
        raise BadRecord("an image can only be purged or unblocked")
    sha256 = command.subject
    earlier = (await store.get(REMOVALS, [sha256])).get(sha256)
    if earlier and earlier.at > command.at:
        return  # A replay.
    await store.put(REMOVALS, [RemovalRow(sha256, command.at, lifted=command.action == "unblock")])
    if command.action == "purge":
        await Marks(store, grace=False).dirty([sha256])
        await store.delete(MATCHES, {"sha256": sha256})
        await release_arrivals(store, {"sha256": sha256})
        return
    where = {"state": "filtered", "reason": REMOVED, "content_hash": sha256}
    for crawl in crawls:
        async for rows in scan(store, URLS, {"crawl": crawl, **where}, key="url"):
            await Marks(store).recheck(rows)
    await Marks(store).dirty([sha256])
