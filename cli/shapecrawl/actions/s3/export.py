"""An export that goes to S3 while it is made."""

import asyncio
import contextlib
import tempfile
from pathlib import Path

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.object_storage import Bucket
from shapecrawl_runtime.s3_address import S3Address
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.exports import Export, Format

# As Hadoop and Spark name it. S3 cannot rename a folder, so this tells that one is whole.
FINISHED = "_SUCCESS"
_MOST_FILES_WAITING = 16
_MOST_BYTES_WAITING = 256 * 2**20


async def export_file(export: Export, format: Format, address: S3Address) -> None:
    assert format.file
    folder, _, name = address.key.rpartition("/")
    bucket = Bucket(S3Address(address.bucket, folder))
    await bucket.check_exists()
    await bucket.stream(name, format.file.stream(export))


async def export_folder(export: Export, format: Format, address: S3Address) -> None:
    assert format.fill
    bucket = Bucket(address)
    if held := await bucket.first_name():
        raise ShapecrawlError(f"{address} is not empty: it holds {held}. Name a new prefix.")
    try:
        with tempfile.TemporaryDirectory(prefix="shapecrawl-") as folder:
            async with contextlib.aclosing(_Uploads(bucket, Path(folder))) as uploads:
                export.on_file = uploads.add
                await format.fill(export, Path(folder))
                await uploads.finish()
                # Such as an index, which is whole only now.
                for path in sorted(Path(folder).rglob("*")):
                    if path.is_file():
                        await uploads.add(path)
                await uploads.finish()
        await bucket.write(FINISHED, b"")
    except OSError as error:
        raise ShapecrawlError(
            f"Cannot prepare the export in {tempfile.gettempdir()}: {error.strerror}. TMPDIR names the place."
        ) from error
    except Unavailable as error:
        raise ShapecrawlError(
            f"{error}\nWhat is in {address} is unfinished, and has no {FINISHED}."
        ) from None


class _Uploads:
    """Each file leaves the disk once it is in the bucket."""

    def __init__(self, bucket: Bucket, folder: Path) -> None:
        self._bucket = bucket
        self._folder = folder
        self._sizes: dict[asyncio.Task[None], int] = {}

    async def add(self, path: Path) -> None:
        self._sizes[asyncio.create_task(self._upload(path))] = path.stat().st_size
        while len(self._sizes) >= _MOST_FILES_WAITING or sum(self._sizes.values()) > _MOST_BYTES_WAITING:
            await self._oldest()

    async def finish(self) -> None:
        while self._sizes:
            await self._oldest()

    async def aclose(self) -> None:
        for task in self._sizes:
            task.cancel()
        await asyncio.gather(*self._sizes, return_exceptions=True)

    async def _oldest(self) -> None:
        task = next(iter(self._sizes))
        await task
        del self._sizes[task]

    async def _upload(self, path: Path) -> None:
        await self._bucket.upload(path.relative_to(self._folder).as_posix(), path)
        path.unlink()
