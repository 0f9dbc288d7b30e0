"""Moving closed WARC files to S3. A file leaves the disk only once it is there, so a kill loses none."""

import contextlib
from pathlib import Path

from filelock import FileLock, Timeout

from shapecrawl_runtime.object_storage import Bucket
from shapecrawl_runtime.s3_address import S3Address


class Uploads:
    def __init__(self, folder: Path, address: str) -> None:
        self._folder = folder
        self._bucket = Bucket(S3Address.parse(address))
        self._checked = False

    async def check(self) -> None:
        if not self._checked:
            await self._bucket.check_writing(and_deleting=False)
            self._checked = True

    async def move_closed_files(self) -> None:
        # Of the writers that share a folder, one uploads for all.
        with contextlib.suppress(Timeout), FileLock(self._folder / ".uploads.lock", timeout=0):
            for path in sorted(self._folder.glob("shapecrawl-*.warc.gz")):
                await self.check()
                await self._bucket.upload(path.name, path)
                path.unlink()
