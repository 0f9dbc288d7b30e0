"""Search by outline: the index offers a fixed number of candidates, and a matcher puts them in order."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from shapecrawl_schemas.images import Shape
from shapecrawl_search.diffusion import distances_between, remoteness, reordered
from shapecrawl_search.neighbours import Neighbour
from shapecrawl_vision.arrays import Floats, Points
from shapecrawl_vision.matchers import MATCHERS, parts, shape_context
from shapecrawl_vision.matchers.interface import outlines
from shapecrawl_vision.matchers.sections import Sections, sections
from shapecrawl_vision.vectors import OUTLINE_DIMENSIONS, VERSION, shape_vector

MATCHER_NAMES = tuple(MATCHERS)

_CANDIDATES = 100
_GRAPH_CANDIDATES = 130
_PART_CANDIDATES = 60
_VECTOR_WEIGHT = 0.4
_CONTEXT_WEIGHT = 0.6
# A shape with no confidence at all is half as far again, and even an exact copy of it is not quite at 0.
_DOUBT_FACTOR, DOUBT_DISTANCE = 0.5, 0.02
# The neighbour step asks the index again, from the far ends of the query's cluster.
_ROUNDS, _PROBES, _CLUSTER, _PER_PROBE = 3, 4, 28, 36


class ShapeSource(Protocol):
    """The shapes that pass the query's filters."""

    def nearest(self, vector: Sequence[float], top: int) -> list[Neighbour]:
        """Approximate, and may name an image several times."""

    async def shapes(self, of: Sequence[Neighbour]) -> list[Shape | None]:
        """None for a shape that has left the store."""


class ShapeHit(NamedTuple):
    sha256: str
    shape: int
    score: float
    sections: Sections | None = None


class _Candidate(NamedTuple):
    sha256: str
    number: int
    confidence: float
    polygon: Points
    vector: Floats


async def find_shapes(
    query: Shape,
    source: ShapeSource,
    top: int,
    *,
    matcher: str = "default",
    neighbours: bool = True,
    sketch: bool = False,
) -> list[ShapeHit]:
    """The best first, and each image once. Raises `ValueError` for an unknown matcher or an empty outline."""
    if matcher not in MATCHERS:
        raise ValueError(f"there is no matcher {matcher!r}; choose from {', '.join(MATCHER_NAMES)}")
    chosen, polygon = MATCHERS[matcher], _checked(query.polygon)
    stored = query.vector if query.vector and query.vector.version == VERSION and not sketch else None
    vector = np.array((stored or shape_vector(polygon)).values)
    diffusing = neighbours and matcher == "default"
    wanted = max(_GRAPH_CANDIDATES if diffusing else _CANDIDATES, min(2 * top, top + 100))
    found = await _load(source, source.nearest(vector.tolist(), wanted))
    if not found:
        return []
    if diffusing:
        found = await _widened(vector, found, source, sketch)
    prepared = outlines([polygon, *(each.polygon for each in found)])
    distances = chosen.distances(prepared[0], prepared[1:])
    vectors = _compared(vector, found, sketch)
    if matcher == "default":
        distances = distances + _VECTOR_WEIGHT * np.linalg.norm(vectors[1:] - vectors[0], axis=1)
    distances = distances + _doubts(found) * (_DOUBT_FACTOR * distances + DOUBT_DISTANCE)
    passing = chosen.scores(distances) >= chosen.lowest
    if diffusing:
        between = distances_between(vectors) + _CONTEXT_WEIGHT * distances_between(
            shape_context.spectra(prepared)
        )
        distances = reordered(distances, between)
    return _best(
        found, np.where(passing, chosen.scores(distances).clip(chosen.lowest), 0), chosen.lowest, top
    )


async def find_parts(
    points: Sequence[Sequence[float]] | Points, closed: bool | None, source: ShapeSource, top: int
) -> list[ShapeHit]:
    """Shapes that hold the outline, or most of it. Unless `closed` is False, its ends are taken to meet."""
    part = parts.part_of(_checked(points), closed)
    guesses = [shape_vector(whole).values for whole in parts.completions(part)]
    offered = [each for guess in guesses for each in source.nearest(guess, max(_PART_CANDIDATES, top))]
    found = await _load(source, offered)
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


async def _load(source: ShapeSource, offered: Iterable[Neighbour]) -> list[_Candidate]:
    distinct = list({(each.sha256, each.shape): each for each in offered}.values())
    return [
        _Candidate(
            name.sha256,
            name.shape,
            shape.confidence,
            np.array(shape.polygon, np.float32),
            np.array(shape.vector.values),
        )
        for name, shape in zip(distinct, await source.shapes(distinct), strict=True)
        if shape and shape.vector and shape.vector.version == VERSION
    ]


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
        known = {(each.sha256, each.number) for each in found}
        found = found + await _load(source, [each for each in offered if each[:2] not in known])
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
        if (sha256 := found[row].sha256) not in hits:
            hits[sha256] = ShapeHit(sha256, found[row].number, float(scores[row]), describe(row))
    return list(hits.values())
