"""Files in S3, under the names that they have in a folder.

Beside them lies a mark that names their store. It keeps a second store from deleting them, and tells a
missing file from a bucket that is missing, or is another one of the same name.
"""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping
from typing import TypeVar

from shapecrawl_runtime.errors import PassingOutage, Unavailable
from shapecrawl_runtime.object_storage import Bucket
from shapecrawl_runtime.s3_address import S3Address
from shapecrawl_runtime.telemetry import metrics

T = TypeVar("T")

MARK = "shapecrawl-store"
_SHA256 = re.compile(r"[0-9a-f]{64}")
_NAME = re.compile(r"([0-9a-f]{2})/(\1[0-9a-f]{62})")
_REQUESTS_AT_ONCE = 16


class S3Blobs:
    def __init__(self, address: S3Address, store_id: str) -> None:
        self.bucket = Bucket(address)
        self._mark = f"{store_id}\n".encode()
        self._marked = False

    async def check_free(self) -> bool:
        """Raises if another store has the place. False if this one has."""
        with _counted():
            found = await self.bucket.read(MARK)
        if found not in (None, self._mark):
            raise Unavailable(
                f"{self.bucket.address} holds the originals of another store, and each would delete the "
                "other's files. Give this store a prefix of its own in SHAPECRAWL_ORIGINALS."
            )
        return found is None

    async def claim(self) -> None:
        if await self.check_free():
            await self.bucket.check_writing(and_deleting=True)
            await self.bucket.write(MARK, self._mark)
        await self.check_mark()

    async def check_mark(self) -> None:
        if await self.check_free():
            raise Unavailable(
                f"{self.bucket.address} lacks the file {MARK}, so it is not where this store put its "
                "originals. Check AWS_ENDPOINT_URL, or restore what was there."
            )
        self._marked = True

    async def put(self, files: Mapping[str, bytes]) -> None:
        if files and not self._marked:
            await self.check_mark()
        await _for_each(files, lambda sha256: self.bucket.write(_name(sha256), files[sha256]))

    async def get(self, sha256: str) -> bytes | None:
        if not _SHA256.fullmatch(sha256):
            return None
        with _counted():
            data = await self.bucket.read(_name(sha256))
        if data is None:
            await self.check_mark()
        return data

    async def exists(self, hashes: Collection[str]) -> set[str]:
        asked = list(filter(_SHA256.fullmatch, hashes))
        answers = await _for_each(asked, lambda sha256: self.bucket.has(_name(sha256)))
        if not all(answers):
            await self.check_mark()
        return {sha256 for sha256, held in zip(asked, answers, strict=True) if held}

    async def delete(self, sha256: str) -> None:
        # In the wrong place, a deletion would succeed too.
        await self.check_mark()
        with _counted():
            await self.bucket.delete(_name(sha256))

    async def scan(self, after: str = "") -> AsyncIterator[list[str]]:
        await self.check_mark()
        async for names in self.bucket.names(_name(after) if after else ""):
            if hashes := [match[2] for match in map(_NAME.fullmatch, names) if match]:
                yield hashes


def _name(sha256: str) -> str:
    if not _SHA256.fullmatch(sha256):
        raise ValueError(f"{sha256!r} is not a hash")
    return f"{sha256[:2]}/{sha256}"


async def _for_each(hashes: Collection[str], request: Callable[[str], Awaitable[T]]) -> list[T]:
    turns = asyncio.Semaphore(_REQUESTS_AT_ONCE)

    async def in_turn(sha256: str) -> T:
        async with turns:
            return await request(sha256)

    tasks = [asyncio.create_task(in_turn(sha256)) for sha256 in hashes]
    try:
        with _counted():
            return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@contextlib.contextmanager
def _counted() -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        metrics.STORE_ERRORS.labels("unavailable" if isinstance(error, PassingOutage) else "denied").inc()
        raise
