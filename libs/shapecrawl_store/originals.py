"""Where a store's files are: with its rows, and in S3 from the time when a writer was told so.

The store records the address, so a process needs no setting to find the files, and one that is running
learns of it. Files move only from the rows' side to S3, and are deleted here after they are there. So
whoever looks here first and there second misses none.
"""

import uuid
from collections.abc import AsyncIterator, Collection, Mapping
from typing import TYPE_CHECKING

from shapecrawl_runtime.s3_address import S3Address
from shapecrawl_store.blobs.interface import BlobStore
from shapecrawl_store.interface import Change, Store, StoreRefused
from shapecrawl_store.tables.images import PLACES, PlaceRow

if TYPE_CHECKING:
    from shapecrawl_store.blobs.s3 import S3Blobs

_ID = "originals"


async def recorded_place(store: Store, wanted: str | None = None) -> PlaceRow:
    """Raises if the files are elsewhere than at the `wanted` address."""
    place = (await store.get(PLACES, [_ID])).get(_ID) or PlaceRow(_ID, store_id="")
    check_place(place, wanted)
    return place


def check_place(place: PlaceRow, wanted: str | None) -> None:
    if wanted and place.address not in ("", wanted):
        raise StoreRefused(
            f"This store keeps its originals in {place.address}, but SHAPECRAWL_ORIGINALS is {wanted}. "
            f"Set it to {place.address}, or unset it."
        )


async def record_place(store: Store, address: str) -> None:
    """Only once the bucket has proved to work, so that a slip in its name binds nobody."""
    if (await recorded_place(store, address)).address:
        return
    await store.insert(PLACES, [PlaceRow(_ID, store_id=uuid.uuid4().hex)])
    await blobs_at(address, (await recorded_place(store)).store_id).claim()
    await store.update(PLACES, [Change(_ID, {"address": address}, when={"address": ""})])
    await recorded_place(store, address)


def blobs_at(address: str, store_id: str) -> "S3Blobs":
    # Imported here so that a store without S3 does not pay for the client at each start.
    from shapecrawl_store.blobs.s3 import S3Blobs

    return S3Blobs(S3Address.parse(address), store_id)


class Originals:
    def __init__(self, store: Store, local: BlobStore) -> None:
        self.local = local
        self._store = store
        self._remote: BlobStore | None = None

    async def remote(self) -> BlobStore | None:
        if self._remote is None and (place := await recorded_place(self._store)).address:
            self._remote = blobs_at(place.address, place.store_id)
        return self._remote

    async def put(self, files: Mapping[str, bytes]) -> None:
        if files:
            await (await self.remote() or self.local).put(files)

    async def get(self, sha256: str) -> bytes | None:
        data = await self.local.get(sha256)
        if data is None and (remote := await self.remote()):
            return await remote.get(sha256)
        return data

    async def exists(self, hashes: Collection[str]) -> set[str]:
        held = await self.local.exists(hashes)
        if (others := set(hashes) - held) and (remote := await self.remote()):
            held |= await remote.exists(others)
        return held

    async def delete(self, sha256: str) -> None:
        await self.local.delete(sha256)
        if remote := await self.remote():
            await remote.delete(sha256)

    async def scan(self, after: str = "") -> AsyncIterator[list[str]]:
        places = [self.local, *filter(None, [await self.remote()])]
        while batches := [batch for place in places if (batch := await anext(place.scan(after), None))]:
            # Only up to here is it certain that neither place has more.
            after = min(batch[-1] for batch in batches)
            yield sorted({sha256 for batch in batches for sha256 in batch if sha256 <= after})
