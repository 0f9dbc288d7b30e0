"""The vectors of many images, as a stack of segments: folders whose entries never change once written.

- An image's entry in a later segment hides its entries in earlier ones.
- An image that has left keeps an entry with no vectors, so the stack holds one current entry for each
  listing that it has seen. `Segment.erase` overwrites the vectors of its hidden entries.
- A segment has files for each key of `vector_spaces` under which one of its images has a vector.
- A merge keeps exactly the current entries. After it each segment is several times larger than all
  later ones together, so the stack stays short.
"""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shapecrawl_search.index.ann import Mask, Vectors
from shapecrawl_search.index.mapped_files import mapped
from shapecrawl_search.index.vector_spaces import SPACES, space_of


class Neighbour(NamedTuple):
    sha256: str
    shape: int
    """Which of the image's shapes matched; 0 for a descriptor of the whole image."""
    score: float


Hashes = NDArray[np.bytes_]

_HASH = "S64"
_OWNER = np.dtype([("image", "<u4"), ("shape", "<u4")])
_GROWTH = 4


@dataclass(frozen=True, slots=True)
class Entry:
    sha256: str
    changed_at: float
    vectors: Mapping[str, Mapping[int, Vectors]]
    """By key, then by shape number."""


class Segment:
    def __init__(self, folder: Path, keys: Iterable[str]) -> None:
        self.folder = folder
        self.name = folder.name
        self.hashes: Hashes = mapped(folder / "hashes.npy")
        self.stamps: NDArray[np.float64] = mapped(folder / "stamps.npy")
        self.files = {key: SPACES[space_of(key)].file(folder / key) for key in sorted(keys)}
        self.owners = {key: mapped(_owners_path(folder, key)) for key in self.files}

    @property
    def paths(self) -> list[Path]:
        paths = [self.folder / "hashes.npy", self.folder / "stamps.npy"]
        for key, file in self.files.items():
            paths += [_owners_path(self.folder, key), *file.paths]
        return paths

    def erase(self, images: Collection[str]) -> None:
        """Overwrites their vectors with zeros, in every space. A later entry must hide them."""
        doomed = self.marking(_hashes(images))
        if not doomed.any():
            return
        for key, file in self.files.items():
            rows = np.flatnonzero(doomed[self.owners[key]["image"]])
            if len(rows):
                file.erase(rows)

    def marking(self, hashes: Hashes) -> Mask:
        """For each entry, whether it is of one of these images."""
        marked = np.zeros(len(self), bool)
        marked[self.locate(hashes)[1]] = True
        return marked

    def __len__(self) -> int:
        return len(self.hashes)

    def locate(self, hashes: Hashes) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
        """Which of these images have an entry here, and the places of those that do."""
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self) - 1)
        held = self.hashes[places] == hashes
        return held, places[held]


def write_segment(parent: Path, entries: Collection[Entry]) -> Segment:
    ordered = sorted(entries, key=lambda entry: entry.sha256)
    hashes = _hashes(entry.sha256 for entry in ordered)
    folder = _start(parent, hashes, np.array([entry.changed_at for entry in ordered], np.float64))
    keys = {key for entry in ordered for key, vectors in entry.vectors.items() if vectors}
    for key in keys:
        owners = [
            (image, shape) for image, entry in enumerate(ordered) for shape in entry.vectors.get(key, ())
        ]
        vectors = np.stack([ordered[image].vectors[key][shape] for image, shape in owners])
        np.save(_owners_path(folder, key), np.array(owners, _OWNER))
        SPACES[space_of(key)].file.write(folder / key, vectors)
    return Segment(folder, keys)


def settled(sizes: Sequence[int]) -> int:
    """How many segments stay as they are: each must be several times larger than all later ones."""
    for place, size in enumerate(sizes[:-1]):
        if size <= _GROWTH * sum(sizes[place + 1 :]):
            return place
    return len(sizes)


def merge(parent: Path, segments: Sequence[Segment]) -> Segment:
    latest_first = segments[::-1]
    hashes, chosen, places = np.unique(
        np.concatenate([segment.hashes for segment in latest_first]), return_index=True, return_inverse=True
    )
    folder = _start(parent, hashes, np.concatenate([segment.stamps for segment in latest_first])[chosen])
    starts = np.cumsum([0, *map(len, latest_first)])
    current = chosen[places] == np.arange(len(places))
    moves = np.split(np.where(current, places, -1), starts[1:-1])
    return Segment(folder, _join(folder, latest_first, moves))


def extended(segment: Segment, additions: Sequence[Segment]) -> Segment:
    """With the vectors of `additions`, which hold further spaces of its own images."""
    moves = [segment.locate(addition.hashes)[1] for addition in additions]
    return Segment(segment.folder, [*segment.files, *_join(segment.folder, additions, moves)])


def _join(folder: Path, segments: Sequence[Segment], moves: Sequence[NDArray[np.intp]]) -> list[str]:
    """Writes their vectors there, and returns the keys. `moves` has each entry's new place, or -1."""
    written = []
    for key in {key for segment in segments for key in segment.files}:
        owners = []
        parts: list[tuple[Any, Mask]] = []
        for segment, move in zip(segments, moves, strict=True):
            if key in segment.files:
                places = move[segment.owners[key]["image"]]
                kept = places >= 0
                moved = segment.owners[key][kept]
                moved["image"] = places[kept]
                owners.append(moved)
                parts.append((segment.files[key], kept))
        if sum(map(len, owners)):
            np.save(_owners_path(folder, key), np.concatenate(owners))
            SPACES[space_of(key)].file.merge(folder / key, parts)
            written.append(key)
    return written


def count_images(segments: Sequence[Segment]) -> int:
    return len(np.unique(np.concatenate([segment.hashes for segment in segments]))) if segments else 0


def count_holders(segments: Sequence[Segment], key: str) -> int:
    """How many images have a vector under this key in their current entry."""
    total = 0
    for place, segment in enumerate(segments):
        if key in segment.files:
            holds = np.zeros(len(segment), bool)
            holds[segment.owners[key]["image"]] = True
            for later in segments[place + 1 :]:
                holds &= ~segment.marking(later.hashes)
            total += int(holds.sum())
    return total


def stamps_of(segments: Sequence[Segment], images: Collection[str]) -> dict[str, float]:
    """The `changed_at` of each of these images that has an entry."""
    hashes = _hashes(images)
    stamps: dict[str, float] = {}
    for segment in segments:
        held, places = segment.locate(hashes)
        stamps.update(zip(hashes[held].astype(str).tolist(), segment.stamps[places].tolist(), strict=True))
    return stamps


def nearest(
    segments: Sequence[Segment], key: str, query: Vectors, top: int, among: Collection[str] | None
) -> list[Neighbour]:
    wanted = None if among is None else _hashes(among)
    found = [
        neighbour
        for place, segment in enumerate(segments)
        if key in segment.files
        for neighbour in _nearest_in(segment, segments[place + 1 :], key, query, top, wanted)
    ]
    return sorted(found, key=lambda neighbour: (-neighbour.score, neighbour.sha256))[:top]


def _nearest_in(
    segment: Segment, later: Sequence[Segment], key: str, query: Vectors, top: int, wanted: Hashes | None
) -> list[Neighbour]:
    file, owners = segment.files[key], segment.owners[key]
    allowed = None if wanted is None else segment.marking(wanted)[owners["image"]]
    count = 2 * top
    while True:
        scores, rows = file.nearest(query, min(count, len(file)), allowed)
        best = np.sort(np.unique(owners["image"][rows], return_index=True)[1])
        for other in later:
            best = best[~other.locate(segment.hashes[owners["image"][rows[best]]])[0]]
        if len(best) >= top or len(rows) < count:
            break
        count *= 4
    best = best[:top]
    return [
        Neighbour(segment.hashes[image].decode(), shape, score)
        for (image, shape), score in zip(owners[rows[best]].tolist(), scores[best].tolist(), strict=True)
    ]


def _start(parent: Path, hashes: Hashes, stamps: NDArray[np.float64]) -> Path:
    folder = parent / uuid.uuid4().hex
    folder.mkdir(parents=True)
    np.save(folder / "hashes.npy", hashes)
    np.save(folder / "stamps.npy", stamps)
    return folder


def _hashes(images: Iterable[str]) -> Hashes:
    return np.array(list(images), _HASH)


def _owners_path(folder: Path, key: str) -> Path:
    return folder / f"{key}.owners.npy"
