"""Changing the index folder. Whoever does so holds its lock."""

import shutil
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from shapecrawl_search.index.manifest import BUILD_PREFIX, Manifest
from shapecrawl_search.index.text_index import WordIndex
from shapecrawl_search.index.vector_segments import (
    Entry,
    Segment,
    count_images,
    extended,
    merge,
    settled,
    stamps_of,
    write_segment,
)
from shapecrawl_search.index.vector_spaces import filed, versions
from shapecrawl_search.model.catalogue import ListedImage
from shapecrawl_store.tables import ImageRow, ListingRow

WORDS = "words"
VECTORS = "vectors"
_WITNESSES_A_SEGMENT, _LATEST_WITNESSES = 8, 16
# Rewriting the word index takes time in proportion to its size, so a larger one waits longer.
_LINGER_SECONDS_AN_IMAGE, _MOST_LINGER_SECONDS = 0.02, 6 * 3600


class IndexWriter:
    """Nothing counts until `save` has written the manifest."""

    def __init__(self, folder: Path, manifest: Manifest, segments: Sequence[Segment]) -> None:
        self.checkpoint = manifest.checkpoint
        self._saved_position = manifest.checkpoint.position
        self._folder = folder
        self._build = folder / manifest.build
        self._manifest = manifest
        self._segments = list(segments)
        self._entries: dict[str, Entry] = {}
        self._left: set[str] = set()
        self._words: WordIndex | None = None

    @property
    def unsaved(self) -> int:
        return len(self._entries)

    @property
    def saved(self) -> int:
        return count_images(self._segments)

    @property
    def segments(self) -> Sequence[Segment]:
        return self._segments

    @property
    def unbuilt(self) -> list[str] | None:
        """The registered spaces that the folder lacks. None if it has just the registered ones."""
        if self._manifest.spaces == versions():
            return None
        return [name for name, _ in versions().items() - self._manifest.spaces.items()]

    def drop_outdated(self) -> None:
        """Deletes the files of spaces that are no longer registered, and those of a killed build."""
        self._manifest.spaces = dict(self._manifest.spaces.items() & versions().items())
        self._publish()
        for segment in self._segments:
            for path in set(segment.folder.iterdir()) - set(segment.paths):
                path.unlink()

    def set_aside(self, entries: Sequence[Entry], into: list[Segment]) -> None:
        """Writes vectors of unbuilt spaces, for `save_spaces`."""
        into.append(write_segment(self._build / VECTORS, entries))

    def save_spaces(self, additions: Iterable[Sequence[Segment]]) -> None:
        """Given what was set aside for each segment."""
        self._segments = [
            extended(segment, added) for segment, added in zip(self._segments, additions, strict=True)
        ]
        self._manifest.spaces = versions()
        self._publish()

    def stamps(self, listings: Sequence[ListingRow]) -> dict[str, float]:
        images = [listing.id for listing in listings]
        unsaved = {image: self._entries[image].changed_at for image in images if image in self._entries}
        return stamps_of(self._segments, images) | unsaved

    def news_among(self, listings: Sequence[ListingRow]) -> list[ListingRow]:
        stamps = self.stamps(listings)
        return [listing for listing in listings if stamps.get(listing.id, 0) != listing.changed_at]

    def lacks_any(self, listings: Sequence[ListingRow]) -> bool:
        """Of those that are announced. Then rows have come by another way, as from a backup."""
        stamps = self.stamps(listings)
        return any(row.announced and stamps.get(row.id, 0) < row.changed_at for row in listings)

    def put(self, listings: Sequence[ListingRow], images: dict[str, ImageRow]) -> None:
        """A listing with no image here has left."""
        words = self._open_words()
        for listing in listings:
            image = images.get(listing.id)
            if image:
                words.put(ListedImage(image, listing.appearances))
                self._left.discard(listing.id)
            else:
                self._left.add(listing.id)
                words.remove(listing.id)
            self._entries[listing.id] = Entry(listing.id, listing.changed_at, filed(image) if image else {})
        latest = [*self.checkpoint.latest, *(listing.id for listing in listings)]
        self.checkpoint.latest = list(dict.fromkeys(latest[::-1]))[:_LATEST_WITNESSES][::-1]

    def save(self) -> None:
        oldest = min((entry.changed_at for entry in self._entries.values()), default=0)
        # Before the manifest notes that they have left, so that a kill repeats the erasure.
        for segment in self._segments:
            segment.erase(self._left)
        self._left = set()
        if self._entries:
            self._segments.append(write_segment(self._build / VECTORS, self._entries.values()))
            self._entries = {}
        elif self._manifest.files:
            if self.checkpoint.position != self._saved_position:
                self._publish()
            return
        self._commit_words(min(oldest, time.time()))

    def words_are_overdue(self, now: float) -> bool:
        """Whether deleted words have stayed in the files for as long as they may."""
        if self._manifest.deleted_since is None:
            return False
        allowed = min(_LINGER_SECONDS_AN_IMAGE * sum(map(len, self._segments)), _MOST_LINGER_SECONDS)
        return now - self._manifest.deleted_since >= allowed

    def clear_words(self) -> None:
        """Starts a rewrite. Queries see the old words until `save_words`."""
        self._open_words().clear()

    def put_words(self, images: Sequence[ListedImage]) -> None:
        for listed in images:
            self._open_words().put(listed)

    def save_words(self) -> None:
        self._commit_words(time.time())

    def compact(self) -> None:
        kept = settled([len(segment) for segment in self._segments])
        if kept < len(self._segments):
            self._segments[kept:] = [merge(self._build / VECTORS, self._segments[kept:])]
            self._publish()

    def close(self) -> None:
        if self._words is not None:
            self._words.close()
            self._words = None

    def _commit_words(self, changed_at: float) -> None:
        words = self._open_words()
        words.commit()
        if not words.holds_deleted():
            self._manifest.deleted_since = None
        elif self._manifest.deleted_since is None:
            self._manifest.deleted_since = changed_at
        self.close()
        self._publish()

    def _open_words(self) -> WordIndex:
        if self._words is None:
            self._words = WordIndex(self._build / WORDS)
        return self._words

    def _publish(self) -> None:
        witnesses = [
            sha256.decode()
            for segment in self._segments
            for sha256 in segment.hashes[:: max(1, len(segment) // _WITNESSES_A_SEGMENT)]
        ]
        self.checkpoint.witnesses = stamps_of(self._segments, witnesses + self.checkpoint.latest)
        self._saved_position = self.checkpoint.position
        self._manifest.segments = {segment.name: list(segment.files) for segment in self._segments}
        # Locks, and tantivy's bookkeeping in files that start with a dot, change without a commit.
        words = [path for path in (self._build / WORDS).glob("[!.]*") if path.suffix != ".lock"]
        vectors = [path for segment in self._segments for path in segment.paths]
        self._manifest.write(self._folder, words + vectors)
        # Other processes keep what they have mapped.
        folders = {self._build, *(segment.folder for segment in self._segments)}
        for path in {*self._folder.glob(f"{BUILD_PREFIX}*"), *self._build.glob(f"{VECTORS}/*")} - folders:
            shutil.rmtree(path, ignore_errors=True)
