"""Adding and removing a watch."""

import time

from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.watches import Watch
from shapecrawl_store.interface import Store
from shapecrawl_store.tables.watches import MATCHES, NEWS, WATCHES, WatchRow


async def change_watch(store: Store, command: Command, watch: Watch | None) -> None:
    name = command.subject
    earlier = (await store.get(WATCHES, [name])).get(name)
    if earlier and earlier.commanded_at >= command.at:
        return  # A replay.
    if earlier:
        # First it stops matching. The stamp comes last, so that a crash on the way repeats all of this.
        await store.put(WATCHES, [WatchRow(name, earlier.commanded_at)])
        await store.delete(MATCHES, {"watch": name})
    if watch:
        row = WatchRow(name, command.at, True, watch, time.time(), watch.needs_embedding)
        row.tag = 1 + slot_of(f"{name} {row.since}")
    else:
        row = WatchRow(name, command.at)
        if not await store.count(WATCHES, {"live": True}):
            await store.delete(NEWS, {})
    await store.put(WATCHES, [row])
