"""Finding the images whose shape vectors lie nearest to a query's."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from shapecrawl_schemas.images import Descriptor


class Neighbour(NamedTuple):
    sha256: str
    shape: int
    """Which of the image's shapes matched."""
    score: float


class ShapeIndex(Protocol):
    def nearest(self, query: Descriptor, top: int) -> list[Neighbour]:
        """The best first, and each image once, by its best shape."""


class ExactShapeIndex:
    """Compares the query with every vector of its version, by cosine."""

    def __init__(self) -> None:
        self._owners: dict[int, list[tuple[str, int]]] = defaultdict(list)
        self._vectors: dict[int, list[NDArray[np.float32]]] = defaultdict(list)
        self._stacked: dict[int, NDArray[np.float32]] = {}

    def add(self, sha256: str, vectors: Iterable[Descriptor | None]) -> None:
        for number, vector in enumerate(vectors):
            if vector is not None:
                self._owners[vector.version].append((sha256, number))
                self._vectors[vector.version].append(_unit(vector))
                self._stacked.pop(vector.version, None)

    def nearest(self, query: Descriptor, top: int) -> list[Neighbour]:
        version = query.version
        if version not in self._vectors:
            return []
        if version not in self._stacked:
            self._stacked[version] = np.stack(self._vectors[version])
        scores = self._stacked[version] @ _unit(query)
        best: dict[str, Neighbour] = {}
        for row in np.argsort(-scores, kind="stable"):
            sha256, shape = self._owners[version][row]
            best.setdefault(sha256, Neighbour(sha256, shape, float(scores[row])))
            if len(best) == top:
                break
        return list(best.values())


def _unit(descriptor: Descriptor) -> NDArray[np.float32]:
    vector = np.asarray(descriptor.values, dtype=np.float32)
    return vector / np.float32(np.linalg.norm(vector) or 1)
