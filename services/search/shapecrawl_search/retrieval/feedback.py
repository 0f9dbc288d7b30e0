"""Relevance feedback.

The query's vector moves toward the images marked good and away from the bad ones, and brings more candidates.
Each candidate then scores by how much nearer it is to a good image than to a bad one.
Marks speak of what the images show if they have embeddings, unless the query asks for another likeness.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy  # It loads its parts at their first use, which spares a search half a second.

from shapecrawl_search.index.ann import Vectors
from shapecrawl_search.index.vector_spaces import MEANING, SHAPE, meaning_of, vectors_in
from shapecrawl_search.model.catalogue import look_up
from shapecrawl_search.model.query import Query
from shapecrawl_search.retrieval.results import Result, folded
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.descriptors.copies import are_copies
from shapecrawl_vision.shape_descriptors.vectors import shape_vector

# Rocchio's customary weights, beside 1 for the query.
_TOWARD, _AWAY = 0.75, 0.15
_FIRST_SCORE_SHARE = 0.5
_FIRST_SCORE_SHARE_BY_MEANING = 0.25
_AWAY_BY_MEANING = 0.5
_LEADING = 5


@dataclass(frozen=True)
class Marks:
    good: Sequence[ImageRow] = ()
    bad: Sequence[ImageRow] = ()


async def refined(searcher: Searcher, query: Query, marks: Marks) -> list[Result]:
    """The query's results and the moved vector's neighbours, in a new order and without the bad ones."""
    if not marks.good and not marks.bad:
        return await searcher.search(query)
    space, model = _space_of(query, marks, searcher.indexes.model), searcher.indexes.model
    first = await searcher.search(replace(query, fold_copies=False, min_score=None))
    results = {result.listed.image.id: result for result in first}
    start = _vector_of(query, space)
    good, bad = (_meant(images, start, space, model) for images in (marks.good, marks.bad))
    # What is merely unlike a bad image may show anything.
    moved = _moved(start, good, bad) if good or space != MEANING else None
    # Marks can reorder an example's copies, but they make no further ones.
    if moved is not None and not (query.example and query.by == "copy"):
        selection = await searcher.selection(query)
        near = selection.nearest(moved.tolist(), 2 * query.top + len(marks.bad), space)
        further = await look_up(searcher.store, {hit.sha256 for hit in near} - results.keys())
        results |= {sha256: Result(listed, 0) for sha256, listed in further.items()}
    kept = [result for result in results.values() if not _is_among(result.listed.image, marks.bad)]
    if space == MEANING and good:
        _rescore_by_meaning(kept, good, bad, model)
    elif space == MEANING:
        _demote_like(kept, bad, model)
    else:
        for result in kept:
            _rescore(result, good if start is None else [start, *good], bad, space)
    kept.sort(key=lambda result: (-result.score, result.listed.image.id))
    best = (folded(kept) if query.fold_copies and query.by != "copy" else kept)[: query.top]
    return [result for result in best if query.admits(result.score)]


def _space_of(query: Query, marks: Marks, model: str) -> str:
    polygon = query.example and query.example.sketch and not query.example.picture
    free = query.by in ("auto", "words", "meaning") and not polygon
    embedded = any(meaning_of(image, model) is not None for image in (*marks.good, *marks.bad))
    return MEANING if free and embedded else query.space


def _vector_of(query: Query, space: str) -> Vectors | None:
    example = query.example
    if space == MEANING:
        return np.array(query.meaning.vector, np.float32) if query.meaning else None
    if example and space == SHAPE and example.shapes:
        main = example.shapes[0]
        return np.array((main.vector or shape_vector(np.array(main.polygon, np.float32))).values, np.float32)
    if example and query.by in example.descriptors:
        return np.array(example.descriptors[query.by].values, np.float32)
    return None


def _meant(images: Sequence[ImageRow], start: Vectors | None, space: str, model: str) -> list[Vectors]:
    """Of an image's shapes, a mark is taken to mean the one most like the query, or else the main one."""
    offered = [list(vectors.values()) for image in images if (vectors := vectors_in(space, image, model))]
    return [each[0 if start is None else int(np.argmax(np.stack(each) @ start))] for each in offered]


def _moved(start: Vectors | None, good: Sequence[Vectors], bad: Sequence[Vectors]) -> Vectors | None:
    terms = [] if start is None else [start]
    terms += [
        weight * np.mean(marked, axis=0) for weight, marked in ((_TOWARD, good), (-_AWAY, bad)) if marked
    ]
    length = np.linalg.norm(np.sum(terms, axis=0))
    return np.asarray(np.sum(terms, axis=0) / length, np.float32) if length else None


def _rescore(result: Result, good: Sequence[Vectors], bad: Sequence[Vectors], space: str) -> None:
    image, leanings = result.listed.image, {}
    for number, vector in vectors_in(space, image).items():
        to_good, to_bad = (
            float(np.linalg.norm(np.stack(marked) - vector, axis=1).min()) if marked else 1
            for marked in (good, bad)
        )
        leanings[number] = to_bad / (to_good + to_bad or 1)
    result.score = _FIRST_SCORE_SHARE * result.score + (1 - _FIRST_SCORE_SHARE) * max(
        leanings.values(), default=0
    )
    if leanings and space == SHAPE and not result.shape:
        result.shape = image.shapes[max(leanings, key=leanings.__getitem__)]


def _rescore_by_meaning(
    results: Sequence[Result], good: Sequence[Vectors], bad: Sequence[Vectors], model: str
) -> None:
    """Cosines lie in a narrow band that depends on the model, so a candidate is measured against the rest."""
    embedded = _embeddings(results, [*good, *bad], model)
    leanings: dict[str, float] = {}
    if embedded:
        matrix = np.stack(list(embedded.values()))
        cosines = matrix @ np.transpose(good)
        margins = (cosines.max(axis=1) + cosines.mean(axis=1)) / 2
        if bad:
            margins -= _AWAY_BY_MEANING * (matrix @ np.transpose(bad)).max(axis=1)
        standardised = (margins - margins.mean()) / (margins.std() or 1)
        leanings = dict(zip(embedded, scipy.special.expit(standardised), strict=True))
    share = _FIRST_SCORE_SHARE_BY_MEANING
    for result in results:
        result.score = share * result.score + (1 - share) * float(leanings.get(result.listed.image.id, 0.5))


def _demote_like(results: Sequence[Result], bad: Sequence[Vectors], model: str) -> None:
    """With bad marks alone, the first results that were left unmarked stand for what is wanted.

    A result loses only as much as it is nearer to a bad image than to those. Being unlike gains nothing.
    """
    embedded = _embeddings(results, bad, model)
    leading = list(embedded)[:_LEADING]
    for result in results:
        sha256 = result.listed.image.id
        if sha256 in embedded:
            vector = embedded[sha256]
            to_wanted = max((embedded[other] @ vector for other in leading if other != sha256), default=0)
            to_bad = max(marked @ vector for marked in bad)
            result.score *= 1 - float(np.clip(to_bad - to_wanted, 0, 1))


def _embeddings(results: Sequence[Result], marked: Sequence[Vectors], model: str) -> dict[str, Vectors]:
    lengths = {len(vector) for vector in marked}
    return {
        result.listed.image.id: vector
        for result in results
        if (vector := meaning_of(result.listed.image, model)) is not None and {len(vector)} == lengths
    }


def _is_among(image: ImageRow, others: Sequence[ImageRow]) -> bool:
    return any(image.id == other.id or are_copies(other.descriptors, image.descriptors) for other in others)
