"""The vectors of many images, as a stack of segments: folders that never change once written.

- An image's entry in a later segment hides its entries in earlier ones.
- An image that has left keeps an entry with no vectors, so the stack holds one current entry for each
  listing that it has seen.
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

from shapecrawl_search.index.ann import VectorFile, Vectors, write_vectors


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
    """By space, then by shape number."""


class Segment:
    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.hashes: Hashes = _mapped(folder / "hashes.npy")
        self.stamps: NDArray[np.float64] = _mapped(folder / "stamps.npy")
        self.files = {path.stem: VectorFile(path) for path in folder.glob("*.faiss")}
        self.owners = {space: _mapped(folder / f"{space}.owners.npy") for space in self.files}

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
    for space in {space for entry in ordered for space, vectors in entry.vectors.items() if vectors}:
        owners = [
            (image, shape) for image, entry in enumerate(ordered) for shape in entry.vectors.get(space, ())
        ]
        vectors = np.stack([ordered[image].vectors[space][shape] for image, shape in owners])
        np.save(folder / f"{space}.owners.npy", np.array(owners, _OWNER))
        # A large batch is about to be merged with others, and is clustered then.
        write_vectors(folder / f"{space}.faiss", vectors, clustered=False)
    return Segment(folder)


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
    for space in {space for segment in segments for space in segment.files}:
        owners, vectors = [], []
        for start, segment in zip(starts, latest_first, strict=False):
            if space in segment.files:
                moved = segment.owners[space].copy()
                entries = start + moved["image"]
                current = chosen[places[entries]] == entries
                moved["image"] = places[entries]
                owners.append(moved[current])
                vectors.append(segment.files[space].vectors()[current])
        if sum(map(len, owners)):
            np.save(folder / f"{space}.owners.npy", np.concatenate(owners))
            joined = np.concatenate(vectors)
            vectors.clear()
            write_vectors(folder / f"{space}.faiss", joined, clustered=True)
    return Segment(folder)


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
                holds[segment.locate(later.hashes)[1]] = False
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
    segments: Sequence[Segment], space: str, query: Vectors, top: int, among: Collection[str] | None
) -> list[Neighbour]:
    wanted = None if among is None else _hashes(among)
    found = [
        neighbour
        for place, segment in enumerate(segments)
        if space in segment.files
        for neighbour in _nearest_in(segment, segments[place + 1 :], space, query, top, wanted)
    ]
    return sorted(found, key=lambda neighbour: (-neighbour.score, neighbour.sha256))[:top]


def _nearest_in(
    segment: Segment, later: Sequence[Segment], space: str, query: Vectors, top: int, wanted: Hashes | None
) -> list[Neighbour]:
    file, owners, allowed = segment.files[space], segment.owners[space], None
    if wanted is not None:
        marked = np.zeros(len(segment), bool)
        marked[segment.locate(wanted)[1]] = True
        allowed = marked[owners["image"]]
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


def _mapped(path: Path) -> NDArray[Any]:
    return np.asarray(np.load(path, mmap_mode="r"))
