"""A replica without indexes takes those of a running one."""

import contextlib
import threading
from collections.abc import Iterator

from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.remote.connection import Connection


async def start_from_snapshot(indexes: Indexes, settings: Settings) -> None:
    """If that fails, the next catch-up builds them from the store."""
    if not (settings.clustered and settings.search_url and indexes.is_unbuilt):
        return

    def download(stopped: threading.Event) -> Iterator[bytes]:
        with contextlib.closing(Connection(settings)) as peer, peer.stream("GET", "snapshot") as response:
            for chunk in response.iter_bytes():
                if stopped.is_set():
                    return
                yield chunk

    try:
        await indexes.restore(download)
    except ShapecrawlError as error:
        log.info("no snapshot, so the indexes are built from the store", cause=str(error))
    else:
        log.info("started from a snapshot", source=settings.search_url)
