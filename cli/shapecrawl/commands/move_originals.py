import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shapecrawl.base import terminal
from shapecrawl.base.command import Command
from shapecrawl.base.terminal import counted
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class MoveOriginals(Command):
    """Move the stored files to S3. Safe during a crawl, and to repeat.

    SHAPECRAWL_ORIGINALS says where to. Each file is deleted only after its copy has been read back.
    """

    def farewell(self, settings: "Settings") -> str:
        return "Stopping. Every file is readable, and the same command goes on."

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.base.live_line import live_line
        from shapecrawl_store.factory import open_store
        from shapecrawl_store.moving import move_files
        from shapecrawl_store.originals import Originals, record_place, recorded_place

        files = size = damaged = 0
        # Embedded it opens the store as a reader does, since a crawl may hold the writer's lock.
        store = await open_store(settings, write=settings.clustered, ahead=True)
        async with contextlib.AsyncExitStack() as held:
            held.push_async_callback(store.close)
            address = settings.originals or (await recorded_place(store)).address
            if not address:
                raise ShapecrawlError("Say where the files go: set SHAPECRAWL_ORIGINALS=s3://bucket/prefix.")
            await record_place(store, address)
            assert isinstance(store.blobs, Originals)
            with live_line() as show:
                async for moved in move_files(store, store.blobs):
                    if moved.damaged:
                        damaged += 1
                        terminal.note(f"The file {moved.sha256} is damaged, and stays where it is.")
                    else:
                        files, size = files + 1, size + moved.size
                    show(f"Moved {counted(files, 'file')} so far")
        left = f" Left {counted(damaged, 'damaged file')}." if damaged else ""
        terminal.show(f"Moved {counted(files, 'file')} ({size / 10**6:,.1f} MB) to {address}.{left}")
        return 1 if damaged else 0
