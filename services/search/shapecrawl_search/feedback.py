"""Relevance feedback: the query's vector moves toward the images marked good and away from the bad ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shapecrawl_search.catalogue import look_up
from shapecrawl_search.query import Query
from shapecrawl_search.results import Result, folded
from shapecrawl_search.searcher import Searcher
from shapecrawl_search.selection import Selection
from shapecrawl_search.spaces import SHAPE, vectors_of
from shapecrawl_search.vector_file import Vectors
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.look.copies import are_copies
from shapecrawl_vision.vectors import shape_vector

# Rocchio's customary weights, beside 1 for the query.
_TOWARD, _AWAY = 0.75, 0.15
_FIRST_SCORE_SHARE = 0.3


@dataclass(frozen=True)
class Marks:
    good: Sequence[ImageRow] = ()
    bad: Sequence[ImageRow] = ()


async def refined(searcher: Searcher, query: Query, marks: Marks) -> list[Result]:
    """The query's results and the moved vector's neighbours, in a new order and without the bad ones."""
    if not marks.good and not marks.bad:
        return await searcher.search(query)
    space = SHAPE if query.by in ("shape", "part") else query.by
    first = await searcher.search(replace(query, fold_copies=False))
    results = {result.listed.image.id: result for result in first}
    moved = _moved(_vector_of(query, space), marks, space)
    if moved is not None:
        selection = Selection(searcher.store, searcher.indexes, query)
        near = selection.nearest(moved.tolist(), 2 * query.top + len(marks.bad), space)
        further = await look_up(searcher.store, {hit.sha256 for hit in near} - results.keys())
        results |= {sha256: Result(listed, 0) for sha256, listed in further.items()}
    kept = [result for result in results.values() if not _is_among(result.listed.image, marks.bad)]
    if moved is not None and kept:
        _rescore(kept, moved, space)
    kept.sort(key=lambda result: (-result.score, result.listed.image.id))
    return (folded(kept) if query.fold_copies and query.by != "copy" else kept)[: query.top]


def _vector_of(query: Query, space: str) -> Vectors | None:
    example = query.example
    if example and space == SHAPE and example.shapes:
        main = example.shapes[0]
        return np.array((main.vector or shape_vector(np.array(main.polygon, np.float32))).values, np.float32)
    if example and space in example.descriptors:
        return np.array(example.descriptors[space].values, np.float32)
    return None


def _moved(start: Vectors | None, marks: Marks, space: str) -> Vectors | None:
    terms = [] if start is None else [start]
    for weight, images in ((_TOWARD, marks.good), (-_AWAY, marks.bad)):
        if vectors := [found[1] for image in images if (found := _closest(image, start, space))]:
            terms.append(weight * np.mean(vectors, axis=0))
    length = np.linalg.norm(np.sum(terms, axis=0))
    return np.asarray(np.sum(terms, axis=0) / length, np.float32) if length else None


def _closest(image: ImageRow, to: Vectors | None, space: str) -> tuple[int, Vectors] | None:
    """Of the image's shapes, the one that a mark is taken to mean."""
    vectors = vectors_of(image)[space].items()
    return max(vectors, key=lambda pair: -pair[0] if to is None else float(pair[1] @ to), default=None)


def _rescore(results: Sequence[Result], moved: Vectors, space: str) -> None:
    closest = [_closest(result.listed.image, moved, space) for result in results]
    for result, found in zip(results, closest, strict=True):
        likeness = 1 - float(np.linalg.norm(found[1] - moved)) / 2 if found else 0
        result.score = _FIRST_SCORE_SHARE * result.score + (1 - _FIRST_SCORE_SHARE) * likeness
        if found and space == SHAPE and not result.sections:
            result.shape = result.listed.image.shapes[found[0]]


def _is_among(image: ImageRow, others: Sequence[ImageRow]) -> bool:
    return any(image.id == other.id or are_copies(other.descriptors, image.descriptors) for other in others)
