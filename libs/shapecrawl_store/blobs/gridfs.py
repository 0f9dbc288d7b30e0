"""Files in MongoDB, in GridFS's layout.

The layout is written directly: the driver's upload cannot resume after a crash, and when it meets
an existing chunk it aborts by deleting a file that may be whole. A file's entry is written after
its chunks and deleted before them.
"""

from collections.abc import AsyncIterator, Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from shapecrawl_store.mongo_errors import insert_missing, our_errors
from shapecrawl_store.mongo_writes import WriteGuard

# A file's chunks stay together, and their unique index begins with the key, as MongoDB demands.
SHARD_KEYS = {"originals.files": "_id", "originals.chunks": "files_id"}
_CHUNK_BYTES = 255 * 1024
_SCAN_BATCH = 500


class GridFsBlobs:
    def __init__(self, database: Any, guard: WriteGuard) -> None:
        self._guard = guard
        self._entries = database["originals.files"]
        self._chunks = database["originals.chunks"]

    async def create_index(self) -> None:
        with our_errors():
            await self._chunks.create_index([("files_id", 1), ("n", 1)], unique=True)

    async def put(self, files: Mapping[str, bytes]) -> None:
        whole = await self.exists(files)
        new = {sha256: data for sha256, data in files.items() if sha256 not in whole}
        chunks = [
            {"files_id": sha256, "n": number, "data": data[start : start + _CHUNK_BYTES]}
            for sha256, data in new.items()
            for number, start in enumerate(range(0, len(data), _CHUNK_BYTES))
        ]
        common = {"chunkSize": _CHUNK_BYTES, "uploadDate": datetime.now(UTC)}
        entries = [
            {"_id": sha256, "filename": sha256, "length": len(data), **common} for sha256, data in new.items()
        ]
        async with self._guard.writing():
            await insert_missing(self._chunks, chunks)
            await insert_missing(self._entries, entries)

    async def get(self, sha256: str) -> bytes | None:
        async with self._guard.reading():
            entry = await self._entries.find_one({"_id": sha256})
            chunks = await self._chunks.find({"files_id": sha256}, sort=[("n", 1)]).to_list(None)
        data = b"".join(chunk["data"] for chunk in chunks)
        return data if entry and entry["length"] == len(data) else None

    async def exists(self, hashes: Collection[str]) -> set[str]:
        async with self._guard.reading():
            return set(await self._entries.distinct("_id", {"_id": {"$in": list(hashes)}}))

    async def delete(self, sha256: str) -> None:
        async with self._guard.writing():
            await self._entries.delete_one({"_id": sha256})
            await self._chunks.delete_many({"files_id": sha256})

    async def scan(self, after: str = "") -> AsyncIterator[list[str]]:
        while True:
            # Chunks may lack an entry, and an empty file has no chunks.
            entered = await _next_values(self._entries, "_id", after)
            chunked = await _next_values(self._chunks, "files_id", after)
            if not entered and not chunked:
                return
            # Only up to here is it certain that neither collection has more.
            after = min(found[-1] for found in (entered, chunked) if found)
            yield sorted({sha256 for sha256 in entered + chunked if sha256 <= after})


async def _next_values(collection: Any, key: str, after: str) -> list[str]:
    # With this projection the index alone answers, and no chunk's data is read.
    only_key = {"_id": False} | {key: True}
    with our_errors():
        cursor = collection.find({key: {"$gt": after}}, only_key, sort=[(key, 1)], limit=_SCAN_BATCH)
        return [document[key] for document in await cursor.to_list(None)]
