"""Search by outline: the index offers a fixed number of candidates, and a matcher puts them in order."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from shapecrawl_schemas.images import Shape
from shapecrawl_search.diffusion import diffuse
from shapecrawl_search.neighbours import Neighbour
from shapecrawl_vision.arrays import Floats, Points
from shapecrawl_vision.matchers import MATCHERS, heights, parts
from shapecrawl_vision.matchers.interface import outlines
from shapecrawl_vision.matchers.sections import Sections, sections
from shapecrawl_vision.vectors import OUTLINE_DIMENSIONS, VERSION, shape_vector

MATCHER_NAMES = tuple(MATCHERS)

_CANDIDATES = 100
_PART_CANDIDATES = 60
_VECTOR_WEIGHT = 0.4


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
    found = await _load(source, source.nearest(vector.tolist(), max(_CANDIDATES, 2 * top)))
    if not found:
        return []
    prepared = outlines([polygon, *(each.polygon for each in found)])
    distances = chosen.distances(prepared[0], prepared[1:])
    if matcher == "default":
        apart = _vector_distances(np.array([vector, *(each.vector for each in found)]), sketch)
        distances = distances + _VECTOR_WEIGHT * apart[0, 1:]
    return _best(found, chosen.scores(distances), chosen.lowest, top)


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
    return _best(
        found,
        fits.scores,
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


def _vector_distances(vectors: Floats, sketch: bool) -> Floats:
    compared = vectors[:, :OUTLINE_DIMENSIONS] if sketch else vectors
    units = compared / np.linalg.norm(compared, axis=1, keepdims=True)
    return np.asarray(np.sqrt(np.maximum(2 - 2 * units @ units.T, 0)))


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
