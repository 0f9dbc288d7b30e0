"""The vector and word indexes: a folder that follows the store and can always be made again from it.

Any number of processes may share the folder. They take turns to catch up; a query takes no lock,
and is answered from what the last `catch_up` saw.
"""

import asyncio
import contextlib
import copy
import math
import threading
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from pathlib import Path
from typing import Self

import numpy as np
from filelock import AsyncFileLock
from numpy.typing import ArrayLike

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.index import snapshot, vector_segments
from shapecrawl_search.index.feeds import Feed
from shapecrawl_search.index.manifest import Manifest
from shapecrawl_search.index.sync import OnProgress, follow, in_thread
from shapecrawl_search.index.text_index import WordIndex
from shapecrawl_search.index.vector_segments import Neighbour, Segment
from shapecrawl_search.index.vector_spaces import MEANING, SPACES, is_current, versions
from shapecrawl_search.index.writer import VECTORS, WORDS, IndexWriter
from shapecrawl_search.model.query import Filters
from shapecrawl_store.interface import Store

FORMAT = 4
"""Raise it with any change to the files, or to how words are indexed. A vector space has its own version."""


class Indexes:
    _words: WordIndex

    def __init__(self, folder: Path, store: Store, model: str, feed: Feed | None) -> None:
        self.model = model
        """The one whose embeddings a query by meaning is compared with."""
        self.current_at = -math.inf
        """When the last complete catch-up began, by the monotonic clock."""
        self._folder = folder
        self._store = store.primary()
        self._feed = feed
        self._segments: list[Segment] = []
        self._loaded: Manifest | None = None
        self._rebuilding = False
        self._counts: dict[str, int] = {}

    @classmethod
    async def open(cls, folder: Path, store: Store, model: str = "", feed: Feed | None = None) -> Self:
        """Call `catch_up` before the first query. Without a feed, each one compares every listing."""
        indexes = cls(folder, store, model, feed)
        async with indexes._turn():
            indexes._load()
        return indexes

    async def catch_up(self, on_progress: OnProgress | None = None) -> None:
        async with self._turn():
            began, manifest = time.monotonic(), self._load()
            with contextlib.closing(IndexWriter(self._folder, manifest, self._segments)) as writer:
                await follow(self._store, self._feed, writer, on_progress)
            self._load()
            self._rebuilding, self.current_at = False, began

    @property
    def is_unbuilt(self) -> bool:
        return self._loaded is None or self._loaded.checkpoint.position is None

    @contextlib.asynccontextmanager
    async def snapshot(self) -> AsyncIterator[AsyncIterator[bytes]]:
        """Of the folder as it is now. Catch-ups go on while it is read."""

        async def chunks(chunk: bytes) -> AsyncIterator[bytes]:
            while chunk:
                yield chunk
                chunk = await in_thread(next, packed, b"")

        async with self._turn():
            manifest = self._load()
            self._check_whole()
            packed = snapshot.pack(self._folder, manifest)
            head = next(packed)
        with contextlib.closing(packed):
            yield chunks(head)

    async def restore(self, download: Callable[[threading.Event], Iterable[bytes]]) -> None:
        """Replaces the folder's content by a snapshot. `download` runs in a thread, until the event is set.

        The next catch-up checks it against the feed and the store, as it would check any folder.
        """
        stopped = threading.Event()
        async with self._turn():
            running = asyncio.create_task(
                asyncio.to_thread(snapshot.unpack, download(stopped), self._folder, FORMAT)
            )
            try:
                await asyncio.shield(running)
            finally:
                stopped.set()
                await asyncio.wait([running])
            self._load()

    def for_model(self, model: str) -> Self:
        """For one query, of a caller whose model may differ from ours."""
        view = copy.copy(self)
        if model != self.model:
            view.model, view._counts = model, {}
        return view

    @property
    def words(self) -> WordIndex:
        """Replaced when the indexes change, so do not keep it."""
        self._check_whole()
        return self._words

    def nearest(
        self, space: str, vector: ArrayLike, top: int, among: Collection[str] | None = None
    ) -> list[Neighbour]:
        """By inner product, the best first, and each image once, by its best shape."""
        self._check_whole()
        query, key = np.ascontiguousarray(vector, np.float32), SPACES[space].key(self.model)
        length = SPACES[space].dimensions or query.size
        if query.shape != (length,) or not np.isfinite(query).all():
            raise ValueError(f"a {space} vector is {length} finite numbers")
        if SPACES[space].dimensions is None:
            key += str(length)
            if key not in self._keys(space) and self.count(space):
                raise ShapecrawlError(
                    f"The stored embeddings of {self.model} differ in length from those that it makes now. "
                    "Give the changed model a name of its own, and run `shapecrawl reprocess`."
                )
        return vector_segments.nearest(self._segments, key, query, top, among) if top > 0 else []

    def count(self, space: str) -> int:
        """How many listed images have a vector in this space. It is worked out once after each change."""
        self._check_whole()
        counts, segments = self._counts, self._segments
        if space not in counts:
            counts[space] = sum(vector_segments.count_holders(segments, key) for key in self._keys(space))
        return counts[space]

    def lacking(self, space: str = MEANING) -> int:
        """How many listed images have none."""
        return max(0, self.words.count(Filters()) - self.count(space))

    def close(self) -> None:
        self._segments, self._loaded = [], None
        self._words.close()

    def _keys(self, space: str) -> set[str]:
        start = SPACES[space].key(self.model)
        return {key for segment in self._segments for key in segment.files if key.startswith(start)}

    def _check_whole(self) -> None:
        if self._rebuilding:
            raise Unavailable("The search indexes are being rebuilt from the store. Try again shortly.")

    def _load(self) -> Manifest:
        manifest = Manifest.read(self._folder)
        if manifest is None or manifest.format != FORMAT:
            manifest = self._start_afresh()
        if manifest != self._loaded:
            build = self._folder / manifest.build
            mapped = {(segment.name, *segment.files): segment for segment in self._segments}
            current = {name: list(filter(is_current, keys)) for name, keys in manifest.segments.items()}
            self._segments = [
                mapped.get((name, *keys)) or Segment(build / VECTORS / name, keys)
                for name, keys in current.items()
            ]
            self._counts = {}
            # Not closed: a query in another thread may still be reading the old one.
            self._words = WordIndex(build / WORDS)
            self._loaded = manifest.model_copy(deep=True)
        return manifest

    def _start_afresh(self) -> Manifest:
        self._rebuilding |= self._loaded is not None
        manifest = Manifest(format=FORMAT, spaces=versions())
        IndexWriter(self._folder, manifest, []).save()
        return manifest

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            async with AsyncFileLock(self._folder / "lock", run_in_executor=False):
                yield
        except OSError as error:
            raise Unavailable(
                f"Cannot use the search indexes in {self._folder}: {error}. "
                "Check the disk's free space and the folder's permissions."
            ) from error
