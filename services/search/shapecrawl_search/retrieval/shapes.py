"""Search by outline: the index offers a fixed number of candidates, and a matcher puts them in order.

A score follows from the query and that image alone. Other images decide only which are compared and,
in the neighbour step, their order.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from shapecrawl_schemas.images import Shape
from shapecrawl_search.index.vector_segments import Neighbour
from shapecrawl_search.model.query import Example
from shapecrawl_search.retrieval import turned_copies
from shapecrawl_search.retrieval.diffusion import distances_between, remoteness, reordered
from shapecrawl_vision.base.arrays import Floats, Points
from shapecrawl_vision.matchers import MATCHERS, parts, shape_context
from shapecrawl_vision.matchers.interface import outlines
from shapecrawl_vision.matchers.sections import Sections, sections
from shapecrawl_vision.shape_descriptors.vectors import OUTLINE_DIMENSIONS, VERSION, shape_vector

MATCHER_NAMES = tuple(MATCHERS)

_CANDIDATES = 100
_GRAPH_CANDIDATES = 130
_PART_CANDIDATES = 60
_FIRST_FEW = 5
VECTOR_WEIGHT = 0.4
_CONTEXT_WEIGHT = 0.6
# A shape with no confidence at all is half as far again, and even an exact copy of it is not quite at 0.
_DOUBT_FACTOR, _DOUBT_DISTANCE = 0.5, 0.02
# The neighbour step asks the index again, from the far ends of the query's cluster.
_ROUNDS, _PROBES, _CLUSTER, _PER_PROBE = 3, 4, 28, 36


class ShapeSource(Protocol):
    """The shapes that pass the query's filters."""

    def nearest(self, vector: Sequence[float], top: int, space: str = "shape") -> list[Neighbour]:
        """Approximate, and may name an image several times."""

    async def images(self, hashes: Collection[str]) -> Mapping[str, Example]:
        """Without those that have left the store."""


class ShapeHit(NamedTuple):
    sha256: str
    shape: int
    score: float
    sections: Sections | None = None
    lift: float = 0
    """What the neighbour step adds to the score, or takes from it, for the order alone."""


class _Candidate(NamedTuple):
    sha256: str
    number: int
    confidence: float
    polygon: Points
    vector: Floats
    pattern: Sequence[float] | None


async def find_shapes(
    query: Shape,
    source: ShapeSource,
    top: int,
    *,
    matcher: str = "default",
    neighbours: bool = True,
    sketch: bool = False,
    pattern: Sequence[float] | None = None,
) -> list[ShapeHit]:
    """The best first, and each image once. Raises `ValueError` for an unknown matcher or an empty outline."""
    if matcher not in MATCHERS:
        raise ValueError(f"there is no matcher {matcher!r}; choose from {', '.join(MATCHER_NAMES)}")
    chosen, polygon = MATCHERS[matcher], _checked(query.polygon)
    stored = query.vector if query.vector and query.vector.version == VERSION and not sketch else None
    vector = np.array((stored or shape_vector(polygon)).values)
    diffusing = neighbours and matcher == "default"
    wanted = max(_GRAPH_CANDIDATES if diffusing else _CANDIDATES, min(2 * top, top + 100))
    pattern = pattern if matcher == "default" and not sketch else None
    offered = source.nearest(vector.tolist(), wanted)
    if pattern:
        offered += source.nearest(pattern, turned_copies.MOST_TWINS, "pattern")
    found = await _load(source, offered, [vector])
    if not found:
        return []
    if diffusing:
        found = await _widened(vector, found, source, sketch)
    prepared = outlines([polygon, *(each.polygon for each in found)])
    vectors = _compared(vector, found, sketch)
    apart = {each.sha256: turned_copies.pattern_distance(pattern, each.pattern) for each in found}
    distances = _distances(matcher, prepared, vectors)
    distances = _doubted(distances * [turned_copies.shortening(apart[each.sha256]) for each in found], found)
    scores = chosen.scores(distances)
    if not diffusing:
        return _best(found, scores, chosen.lowest, top)
    between = distances_between(vectors) + _CONTEXT_WEIGHT * distances_between(
        shape_context.spectra(prepared)
    )
    lifts = chosen.scores(reordered(distances, between)) - scores
    hits = [
        ShapeHit(each.sha256, each.number, score, lift=lift)
        for each, score, lift in zip(found, scores.tolist(), lifts.tolist(), strict=True)
    ]
    confidences = {each.sha256: max(each.confidence, query.confidence) for each in found}
    return _with_twins(hits, turned_copies.likely_twins(apart, confidences), chosen.lowest)[:top]


def score_sketch(sketch: Shape, images: Mapping[str, Example], matcher: str) -> dict[str, ShapeHit]:
    """What `find_shapes` would score each of these images, however low. It needs no index."""
    polygon = _checked(sketch.polygon)
    vector = np.array(shape_vector(polygon).values)
    found = _candidates(images, [vector])
    if not found:
        return {}
    prepared = outlines([polygon, *(each.polygon for each in found)])
    distances = _doubted(_distances(matcher, prepared, _compared(vector, found, sketch=True)), found)
    return {hit.sha256: hit for hit in _best(found, MATCHERS[matcher].scores(distances), 0, len(found))}


def _distances(matcher: str, prepared: Floats, vectors: Floats) -> Floats:
    """From the first outline, which is the query's, to each of the others."""
    distances = MATCHERS[matcher].distances(prepared[0], prepared[1:])
    if matcher == "default":
        distances = distances + VECTOR_WEIGHT * np.linalg.norm(vectors[1:] - vectors[0], axis=1)
    return distances


def _doubted(distances: Floats, found: Sequence[_Candidate]) -> Floats:
    return distances + _doubts(found) * (_DOUBT_FACTOR * distances + _DOUBT_DISTANCE)


def _with_twins(hits: Sequence[ShapeHit], twins: Collection[str], lowest: float) -> list[ShapeHit]:
    """In order. Twins that are not among the first few take the last of those places."""
    kept = [hit for hit in hits if hit.score >= lowest or hit.sha256 in twins]
    kept.sort(key=lambda hit: -hit.score - hit.lift)
    if not any(hit.sha256 in twins for hit in kept[_FIRST_FEW:]):
        return kept
    place = _FIRST_FEW - len(twins)
    late = [hit for hit in kept[place:] if hit.sha256 in twins]
    rest = [hit for hit in kept if hit not in late]
    level = math.fsum(hit.score + hit.lift for hit in kept[place - 1 : place + 1]) / 2
    return [*rest[:place], *(hit._replace(lift=level - hit.score) for hit in late), *rest[place:]]


async def find_parts(
    points: Sequence[Sequence[float]] | Points, closed: bool | None, source: ShapeSource, top: int
) -> list[ShapeHit]:
    """Shapes that hold the outline, or most of it. Unless `closed` is False, its ends are taken to meet."""
    part = parts.part_of(_checked(points), closed)
    guesses = [shape_vector(whole).values for whole in parts.completions(part)]
    offered = [each for guess in guesses for each in source.nearest(guess, max(_PART_CANDIDATES, top))]
    found = await _load(source, offered, guesses)
    if not found:
        return []
    prepared = outlines([each.polygon for each in found])
    fits = parts.fit(part, prepared)
    scores = fits.scores ** (1 + _DOUBT_FACTOR * _doubts(found))
    return _best(
        found,
        scores,
        parts.LOWEST,
        top,
        lambda row: sections(part, fits, row, found[row].polygon, prepared[row]),
    )


def _checked(points: Sequence[Sequence[float]] | Points) -> Points:
    polygon = np.asarray(points, np.float32)
    if len(polygon) < 2 or not np.isfinite(polygon).all() or not np.ptp(polygon, axis=0).any():
        raise ValueError("an outline needs finite points that are not all the same")
    return polygon


async def _load(source: ShapeSource, offered: Iterable[Neighbour], guides: ArrayLike) -> list[_Candidate]:
    hashes = dict.fromkeys(each.sha256 for each in offered)
    images = await source.images(hashes)
    return _candidates({sha256: images[sha256] for sha256 in hashes if sha256 in images}, guides)


def _candidates(images: Mapping[str, Example], guides: ArrayLike) -> list[_Candidate]:
    """Of each image the shape nearest to each guide, whichever of its shapes led the index to it."""
    found = []
    for sha256 in images:
        shapes = images[sha256].shapes
        vectors = {
            number: np.array(shape.vector.values)
            for number, shape in enumerate(shapes)
            if shape.vector and shape.vector.version == VERSION
        }
        if not vectors:
            continue
        pattern = turned_copies.pattern_of(shapes, images[sha256].descriptors)
        likeness = np.inner(guides, list(vectors.values()))
        for number in sorted({list(vectors)[row] for row in likeness.argmax(axis=1)}):
            polygon = np.array(shapes[number].polygon, np.float32)
            found.append(
                _Candidate(sha256, number, shapes[number].confidence, polygon, vectors[number], pattern)
            )
    return found


async def _widened(
    vector: Floats, found: list[_Candidate], source: ShapeSource, sketch: bool
) -> list[_Candidate]:
    """The candidates, and the neighbours of those that belong with the query but are least like it."""
    asked = [0]
    for _ in range(_ROUNDS):
        between = distances_between(_compared(vector, found, sketch))
        cluster = 1 + np.argsort(remoteness(between))[:_CLUSTER]
        offered = []
        for _ in range(_PROBES):
            asked.append(int(cluster[between[cluster][:, asked].min(axis=1).argmax()]))
            offered += source.nearest(found[asked[-1] - 1].vector.tolist(), _PER_PROBE)
        known = {each.sha256 for each in found}
        found = found + await _load(source, [each for each in offered if each.sha256 not in known], [vector])
    return found


def _compared(vector: Floats, found: Sequence[_Candidate], sketch: bool) -> Floats:
    """The query's unit vector, then the candidates'. A sketch says nothing of what lies inside."""
    vectors = np.array([vector, *(each.vector for each in found)])[
        :, : OUTLINE_DIMENSIONS if sketch else None
    ]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _doubts(found: Sequence[_Candidate]) -> Floats:
    return np.array([1 - each.confidence for each in found])


def _best(
    found: Sequence[_Candidate],
    scores: Floats,
    lowest: float,
    top: int,
    describe: Callable[[int], Sections | None] = lambda _: None,
) -> list[ShapeHit]:
    hits: dict[str, ShapeHit] = {}
    for row in np.argsort(-scores, kind="stable").tolist():
        if len(hits) == top or scores[row] < lowest:
            break
        sha256 = found[row].sha256
        if sha256 not in hits:
            hits[sha256] = ShapeHit(sha256, found[row].number, float(scores[row]), describe(row))
    return list(hits.values())
