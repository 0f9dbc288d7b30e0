"""Search by what pictures show. The `score_` functions need a prepared query and one image, and no index."""

import math
from collections.abc import Iterable, Sequence

from shapecrawl_search.index.vector_segments import Neighbour
from shapecrawl_search.index.vector_spaces import MEANING
from shapecrawl_search.model.query import Example, Meaning
from shapecrawl_search.retrieval.filtered_knn import Selection
from shapecrawl_search.retrieval.shapes import ShapeHit, score_sketch
from shapecrawl_store.tables import ImageRow

# An image's own words score this by themselves: more than a bare likeness, and less than a clear one.
_WORDS_WEIGHT = 0.6
OUTLINE_WEIGHT = 0.3
_LEAST_SHOWN = 0.5
# The more pictures there are, the higher the best of them scores by chance. This is for ten times as many.
_CHANCE_STEP = 0.04
_CLEARLY_SHOWN = 0.65
_CANDIDATES = 100


def score_alike(meaning: Meaning, image: ImageRow) -> float | None:
    """None if the image has no embedding by this model."""
    cosine = meaning.cosine(image.embedding)
    return None if cosine is None else meaning.score_at(cosine)


def score_described(meaning: Meaning, image: ImageRow, words: float = 0) -> float | None:
    """`words` is up to 1 for an image that has the text's words. None if it neither has nor shows them."""
    shown = score_alike(meaning, image) or 0
    if not words and shown < _LEAST_SHOWN:
        return None
    return 1 - (1 - _WORDS_WEIGHT * words) * (1 - shown)


def score_drawn(meaning: Meaning, image: ImageRow, outline: float) -> float:
    """`outline` is from `score_sketch`. It counts alone for an image that has no embedding."""
    return meaning.score_at((meaning.cosine(image.embedding) or 0) + OUTLINE_WEIGHT * (outline - 0.5))


async def find_alike(meaning: Meaning, source: Selection, top: int) -> list[Neighbour]:
    wanted = top + _CANDIDATES if meaning.centre else top
    rows = await source.rows(_hashes(source.nearest(meaning.vector, wanted, MEANING)))
    return _best(((row.id, score_alike(meaning, row)) for row in rows.values()), top)


async def find_described(
    meaning: Meaning, source: Selection, top: int, worded: Selection | None = None
) -> list[Neighbour]:
    """Images that show what the text means, and those among `worded`, which have its words."""
    hashes = _hashes(source.nearest(meaning.vector, top, MEANING))
    words: dict[str, float] = {}
    if worded:
        # First, so that images without an embedding keep the order of their words.
        hashes = [*worded.best_worded(top), *_hashes(worded.nearest(meaning.vector, top, MEANING)), *hashes]
        hashes = list(dict.fromkeys(hashes))
        words = worded.word_scores(list(worded.matching(hashes))) or {}
    rows = await source.rows(hashes)
    found = [rows[sha256] for sha256 in hashes if sha256 in rows]
    beyond_chance = min(_LEAST_SHOWN + _CHANCE_STEP * math.log10(source.size() or 1), _CLEARLY_SHOWN)
    if all((score_alike(meaning, row) or 0) < beyond_chance for row in found):
        found = [row for row in found if words.get(row.id)]
    return _best(((row.id, score_described(meaning, row, words.get(row.id, 0))) for row in found), top)


async def find_drawn(
    meaning: Meaning, drawing: Example, source: Selection, top: int, matcher: str
) -> Sequence[ShapeHit | Neighbour]:
    offered = source.nearest(meaning.vector, top + _CANDIDATES, MEANING)
    main = drawing.shapes[0] if drawing.shapes else None
    if main and main.vector:
        offered += source.nearest(main.vector.values, max(top, _CANDIDATES // 2))
    rows = await source.rows(set(_hashes(offered)))
    images = {sha256: Example(row.shapes, row.descriptors) for sha256, row in rows.items()}
    outlines = score_sketch(main, images, matcher) if main else {}
    hits = [outlines.get(sha256) or Neighbour(sha256, 0, 0) for sha256 in rows]
    hits = [hit._replace(score=score_drawn(meaning, rows[hit.sha256], hit.score)) for hit in hits]
    return sorted(hits, key=lambda hit: (-hit.score, hit.sha256))[:top]


def _hashes(neighbours: Iterable[Neighbour]) -> list[str]:
    return [neighbour.sha256 for neighbour in neighbours]


def _best(scores: Iterable[tuple[str, float | None]], top: int) -> list[Neighbour]:
    hits = [Neighbour(sha256, 0, score) for sha256, score in scores if score is not None]
    return sorted(hits, key=lambda hit: -hit.score)[:top]
