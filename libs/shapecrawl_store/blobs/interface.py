"""Files by their SHA-256. A file is read whole or not at all, and every call is safe to repeat."""

from collections.abc import AsyncIterator, Collection, Mapping
from typing import Protocol


class BlobStore(Protocol):
    async def put(self, files: Mapping[str, bytes]) -> None: ...

    async def get(self, sha256: str) -> bytes | None: ...

    async def exists(self, hashes: Collection[str]) -> set[str]:
        """Those whose writing was finished."""

    async def delete(self, sha256: str) -> None:
        """Also removes what an interrupted `put` or `delete` left."""

    def scan(self, after: str = "") -> AsyncIterator[list[str]]:
        """Every hash of which anything is held, whole or not, in their order and in batches."""
