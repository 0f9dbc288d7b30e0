"""Which watches an image could match, by one matrix product for each kind of vector.

Each bound follows from the score's own formula, so the sieve drops no pair that would have matched.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shapecrawl_search.index.vector_spaces import MEANING, SHAPE, meaning_of, vectors_in
from shapecrawl_search.model.query import Example, Query
from shapecrawl_search.retrieval import turned_copies
from shapecrawl_search.retrieval.by_meaning import OUTLINE_WEIGHT
from shapecrawl_search.retrieval.searcher import LEAST_COPY_LIKENESS, WORDS_SHARE
from shapecrawl_search.retrieval.shapes import VECTOR_WEIGHT
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.base.arrays import Floats
from shapecrawl_vision.matchers import MATCHERS
from shapecrawl_vision.shape_descriptors.vectors import OUTLINE_DIMENSIONS, VERSION, shape_vector

_ROUNDING = 1e-3


@dataclass(frozen=True)
class _Kind:
    """Watches of one kind share a matrix."""

    space: str
    dimensions: int
    model: str = ""
    centre: tuple[float, ...] = ()
    patterned: bool = False


@dataclass(frozen=True)
class _Gate:
    kind: _Kind
    vector: Sequence[float]
    reach: float
    """The greatest distance between unit vectors at which the watch can match."""
    pattern: Sequence[float] = ()


class Sieve:
    def __init__(self, queries: Mapping[str, Query]) -> None:
        self._unbounded: list[str] = []
        gates: defaultdict[_Kind, dict[str, _Gate]] = defaultdict(dict)
        for name, query in queries.items():
            if gate := _gate(query):
                gates[gate.kind][name] = gate
            elif query.example:
                self._unbounded.append(name)
        self._blocks = [_Block(kind, members) for kind, members in gates.items()]

    def candidates(self, images: Sequence[ImageRow]) -> dict[str, set[str]]:
        """For each watch that has any, the images that its example or its meaning could match."""
        found = {name: {image.id for image in images} for name in self._unbounded}
        for block in self._blocks:
            for name, sha256 in block.near(images):
                found.setdefault(name, set()).add(sha256)
        return found


class _Block:
    def __init__(self, kind: _Kind, gates: Mapping[str, _Gate]) -> None:
        self._kind = kind
        self._names = list(gates)
        self._vectors = _unit(np.array([gate.vector for gate in gates.values()], np.float32))
        self._reach = np.array([gate.reach for gate in gates.values()], np.float32) + _ROUNDING
        self._patterns = np.array([gate.pattern for gate in gates.values()], np.float32)

    def near(self, images: Sequence[ImageRow]) -> list[tuple[str, str]]:
        rows = [(image, vector) for image in images for vector in self._vectors_of(image)]
        if not rows:
            return []
        apart = _distances(_unit(np.array([vector for _, vector in rows])), self._vectors)
        if self._kind.patterned:
            patterns = [turned_copies.pattern_of(image.shapes, image.descriptors) for image, _ in rows]
            if drawn := [row for row, pattern in enumerate(patterns) if pattern]:
                theirs = np.array([patterns[row] for row in drawn], np.float32)
                apart[drawn] *= np.minimum(_distances(theirs, self._patterns) / turned_copies.ALIKE, 1)
        return [(self._names[watch], rows[row][0].id) for row, watch in np.argwhere(apart <= self._reach)]

    def _vectors_of(self, image: ImageRow) -> list[Floats]:
        kind = self._kind
        if kind.space != MEANING:
            return [vector[: kind.dimensions] for vector in vectors_in(kind.space, image).values()]
        vector = meaning_of(image, kind.model)
        if vector is None or len(vector) != kind.dimensions:
            return []
        return [vector - np.array(kind.centre or [0], np.float32)]


def _main_vector(example: Example) -> Sequence[float]:
    """Of the example's outline, as search takes it."""
    main = example.shapes[0]
    if main.vector and main.vector.version == VERSION and not example.sketch:
        return main.vector.values
    return shape_vector(np.array(main.polygon, np.float32)).values


def _gate(query: Query) -> _Gate | None:
    """None if no vector bounds its score."""
    example, meaning = query.example, query.meaning
    least = (query.min_score or 0) - _ROUNDING
    if example and query.text.strip():
        least = (least - WORDS_SHARE) / (1 - WORDS_SHARE)
    least = min(max(least, 1e-9), 1 - 1e-9)
    if meaning:
        cosine = meaning.half + math.log(least / (1 - least)) / meaning.steepness
        cosine -= OUTLINE_WEIGHT / 2 if example and query.by != "meaning" else 0
        kind = _Kind(MEANING, len(meaning.vector), meaning.model, meaning.centre)
        return _Gate(kind, meaning.vector, _distance_at(cosine))
    if not example or query.by == "part" or (query.space == SHAPE and query.matcher != "default"):
        return None
    if query.space != SHAPE:
        values = example.descriptors[query.by].values
        cosine = LEAST_COPY_LIKENESS if query.by == "copy" else least
        return _Gate(_Kind(query.space, len(values)), values, _distance_at(cosine))
    # The vectors' distance is one term of the whole distance, and the others are never negative.
    reach = MATCHERS["default"].half * math.sqrt(1 / least - 1) / VECTOR_WEIGHT
    vector = _main_vector(example)[: OUTLINE_DIMENSIONS if example.sketch else None]
    pattern = None if example.sketch else turned_copies.pattern_of(example.shapes, example.descriptors)
    return _Gate(_Kind(SHAPE, len(vector), patterned=bool(pattern)), vector, reach, pattern or ())


def _distance_at(cosine: float) -> float:
    return math.sqrt(max(2 - 2 * cosine, 0))


def _distances(these: Floats, those: Floats) -> Floats:
    squares = np.square(these).sum(axis=1)[:, None] + np.square(those).sum(axis=1) - 2 * these @ those.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))
