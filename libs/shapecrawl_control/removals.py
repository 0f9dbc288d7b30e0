"""Taking images out for good, and letting them in again."""

import time
from collections.abc import Collection
from functools import partial

from shapecrawl_control.requests import Replay
from shapecrawl_schemas.crawls import Command
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import REMOVALS


async def removal_request(store: Store, hashes: Collection[str], *, undo: bool = False) -> Replay:
    """One request for any number of images. Its times are fixed here, so it may be applied twice."""
    earlier = await store.get(REMOVALS, hashes)
    # The indexer takes a command for a replay unless it is later than the last, whatever our clock says.
    at = max([time.time(), *(row.at + 0.001 for row in earlier.values())])
    command = partial(Command, action="unblock" if undo else "purge", image=True, at=at)
    return Replay(events=[command(subject=sha256) for sha256 in sorted(hashes)])
