"""Answering a query from the indexes and the store."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from shapecrawl_models.errors import ModelError
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.index.vector_segments import Neighbour
from shapecrawl_search.index.vector_spaces import MEANING
from shapecrawl_search.model.catalogue import look_up
from shapecrawl_search.model.query import MOST_RESULTS, Example, Query
from shapecrawl_search.retrieval import by_meaning
from shapecrawl_search.retrieval.addresses import images_at
from shapecrawl_search.retrieval.filtered_knn import Selection
from shapecrawl_search.retrieval.importance import any_ranked, importance_of
from shapecrawl_search.retrieval.preparation import gains_from_model, prepare
from shapecrawl_search.retrieval.results import Result, folded
from shapecrawl_search.retrieval.shapes import MATCHER_NAMES, ShapeHit, find_parts, find_shapes
from shapecrawl_search.retrieval.turned_copies import pattern_of
from shapecrawl_store.interface import Store
from shapecrawl_vision.descriptors import CROP_DESCRIPTORS
from shapecrawl_vision.descriptors.copies import are_copies, is_comparable

_Hit = ShapeHit | Neighbour

WORDS_SHARE = 0.1
_MOST_TIED = 1000
_FIRST_COPIES = 32
# Below what `are_copies` asks of two hashes, as the index rounds its vectors.
LEAST_COPY_LIKENESS = 0.99
_NO_MODELS = (
    "To find images by what they show, install the extra `models` "
    "(`pip install '.[models]'` in shapecrawl's folder) and leave SHAPECRAWL_MODELS unset."
)
_MODEL_FAILED = "The model could not be loaded. A search with a write token for all crawls says why."
_QUICK_OUTLINE = "The photograph got only a quick outline, which may not match those of stored ones."
_COPY_WEIGHTS = {"copy": 0.8, "colour": 0.1, "texture": 0.1}


class Prepared(NamedTuple):
    query: Query
    notices: Sequence[str] = ()
    """Why the answer will be poorer than it could be."""
    failed: bool = False
    """The model should have helped, and could not be loaded."""


class Searcher:
    def __init__(self, store: Store, indexes: Indexes, *, models: bool = False) -> None:
        self.store = store
        self.indexes = indexes
        self._models = models

    @property
    def knows_meanings(self) -> bool:
        return self._models and self.indexes.count(MEANING) > 0

    def needs_model(self, query: Query) -> bool:
        return gains_from_model(query) and self.knows_meanings

    def prepared(self, query: Query, *, by_owner: bool = True) -> Prepared:
        """With its meaning, where that helps and can be had. Only a search by meaning alone fails without.

        Only the owner is told the model's name and why it failed, since both may be paths on the server.
        """
        check_query(query)
        if query.outline_problem:
            cause = query.outline_problem if by_owner else _MODEL_FAILED
            return Prepared(query, [f"{_QUICK_OUTLINE} {cause}"], failed=True)
        if not gains_from_model(query):
            return Prepared(query)
        lacking = self.indexes.lacking() if self._models else 0
        model = self.indexes.model if by_owner else "the model"
        failed = False
        if self.needs_model(query):
            try:
                query = prepare(query, self.indexes.model)
            except ModelError as error:
                cause, failed = str(error) if by_owner else _MODEL_FAILED, True
            else:
                return Prepared(query, [_lacking(lacking, model)] if lacking else [])
        elif not self._models:
            cause = _NO_MODELS
        elif lacking:
            cause = _lacking(lacking, model)
        else:
            return Prepared(query)
        if query.by == "meaning":
            raise (Unavailable if failed else ShapecrawlError)(f"Cannot search by meaning. {cause}")
        alone = "the drawing's outline was" if query.example else "the images' words were"
        return Prepared(query, [f"Only {alone} compared. {cause}"], failed)

    async def search(self, query: Query) -> list[Result]:
        """The best first. With an example, words and filters choose the images that it is compared with.

        What pictures show counts only in a query that was `prepared`.
        """
        check_query(query)
        if query.by == "meaning" and not query.meaning and (query.example or query.text.strip()):
            return []
        selection = await self.selection(query) if query.example or query.meaning else None
        # A search for copies would fold its whole answer into one.
        folding = query.fold_copies and query.by != "copy"
        wanted = query.top + (query.top // 2 + 4 if folding else 0)
        ranked = await any_ranked(self.store)
        while True:
            if ranked:
                hits = await self._hits_with_ties_broken(query, wanted, selection)
            else:
                hits = await self._hits(query, wanted, selection)
            listed = await look_up(self.store, [hit.sha256 for hit in hits])
            results = [
                Result.of(listed[hit.sha256], hit, of_crops=query.crops)
                for hit in hits
                if hit.sha256 in listed
            ]
            results = folded(results) if folding else results
            if len(results) >= query.top or len(hits) < wanted or wanted >= 2 * MOST_RESULTS:
                return [result for result in results[: query.top] if query.admits(result.score)]
            wanted = min(3 * wanted, 2 * MOST_RESULTS)

    async def selection(self, query: Query) -> Selection:
        """The images that may be results. Those that show what the text means need not have its words."""
        if query.meaning and not query.example:
            query = replace(query, text="")
        return Selection(self.store, self.indexes, query, await images_at(self.store, query.text))

    async def _hits_with_ties_broken(
        self, query: Query, wanted: int, selection: Selection | None
    ) -> Sequence[_Hit]:
        # Words often tie, also across the end of the list. Looking further is cheap only for them.
        hits = await self._hits(query, wanted if selection else wanted + _MOST_TIED, selection)
        scores = Counter(hit.score for hit in hits)
        tied = {hit.score for hit in hits[:wanted] if scores[hit.score] > 1}
        importance = await importance_of(self.store, [hit.sha256 for hit in hits if hit.score in tied])
        order: list[_Hit] = []
        for _, equals in itertools.groupby(hits, key=lambda hit: hit.score):
            order += sorted(equals, key=lambda hit: -importance.get(hit.sha256, 1))
        return order[:wanted]

    async def _hits(self, query: Query, wanted: int, selection: Selection | None) -> Sequence[_Hit]:
        if query.example is None and query.meaning and selection:
            worded = None if query.by == "meaning" else Selection(self.store, self.indexes, query, {})
            return await by_meaning.find_described(query.meaning, selection, wanted, worded)
        if query.example is None or selection is None:
            addressed = await images_at(self.store, query.text)
            found = self.indexes.words.search(query.text, query.filters, wanted, addressed)
            best = max((score for _, score in found), default=0) or 1
            return [Neighbour(sha256, 0, score / best) for sha256, score in found]
        hits = await self._like(query.example, query, wanted, selection)
        words = selection.word_scores([hit.sha256 for hit in hits])
        if words:
            return sorted((_blended(hit, words[hit.sha256]) for hit in hits), key=_standing, reverse=True)
        return hits

    async def _like(self, example: Example, query: Query, wanted: int, source: Selection) -> Sequence[_Hit]:
        if query.meaning and query.by == "meaning":
            return await by_meaning.find_alike(query.meaning, source, wanted)
        if query.meaning:
            return await by_meaning.find_drawn(query.meaning, example, source, wanted, query.matcher)
        if query.by in ("auto", "shape", "part"):
            if not example.shapes:
                return []
            main = example.shapes[0]
            if query.by == "part":
                return await find_parts(main.polygon, example.closed, source, wanted)
            return await find_shapes(
                main,
                source,
                wanted,
                matcher=query.matcher,
                neighbours=query.neighbours,
                sketch=example.sketch,
                pattern=pattern_of(example.shapes, example.descriptors),
            )
        descriptor = example.descriptors.get(query.by)
        if not descriptor:
            raise ShapecrawlError(f"A search by {query.by} needs an image; a sketch or polygon has none.")
        if query.by == "copy":
            return (await copies_of(example, source))[:wanted]
        return source.nearest(descriptor.values, wanted, query.space)


async def copies_of(example: Example, source: Selection) -> list[Neighbour]:
    """Recoloured versions share the hash too, so every image with nearly that hash is examined."""
    if not is_comparable(example.descriptors):
        return []
    top = _FIRST_COPIES
    found = source.nearest(example.descriptors["copy"].values, top, "copy")
    while len(found) == top and found[-1].score >= LEAST_COPY_LIKENESS:
        top *= 4
        found = source.nearest(example.descriptors["copy"].values, top, "copy")
    images = await source.images([hit.sha256 for hit in found if hit.score >= LEAST_COPY_LIKENESS])
    copies = [
        Neighbour(sha256, 0, sameness(example, image))
        for sha256, image in images.items()
        if are_copies(example.descriptors, image.descriptors)
    ]
    return sorted(copies, key=lambda hit: (-hit.score, hit.sha256))


def _blended(hit: _Hit, words: float) -> _Hit:
    if isinstance(hit, ShapeHit):
        hit = hit._replace(lift=(1 - WORDS_SHARE) * hit.lift)
    return hit._replace(score=(1 - WORDS_SHARE) * hit.score + WORDS_SHARE * words)


def _standing(hit: _Hit) -> float:
    return hit.score + hit.lift if isinstance(hit, ShapeHit) else hit.score


def sameness(example: Example, image: Example) -> float:
    """Copies share a hash, so the other descriptors decide which of them is closest."""
    return 1 - sum(
        weight * math.dist(ours.values, theirs.values) ** 2 / 2
        for name, weight in _COPY_WEIGHTS.items()
        if (ours := example.descriptors.get(name))
        and (theirs := image.descriptors.get(name))
        and ours.version == theirs.version
    )


def _lacking(count: int, model: str) -> str:
    images = "1 image has" if count == 1 else f"{count:,} images have"
    return (
        f"{images} no embedding by {model} yet, and cannot be found by meaning. "
        "Unless the embedder is still at work, run `shapecrawl reprocess`."
    )


def check_query(query: Query) -> None:
    """Refuses a query that no search could answer."""
    if query.by == "words" and query.example:
        raise ShapecrawlError("A search by words takes no example. Leave out either the example or `by`.")
    if query.by == "meaning" and not gains_from_model(query):
        if query.example:
            raise ShapecrawlError(
                "A search by meaning needs words, a drawing or a whole image as its example."
            )
        if query.text.strip():
            raise ShapecrawlError(
                "A search by meaning takes plain words. Operators, phrases and names are searched by words."
            )
    if not 1 <= query.top <= MOST_RESULTS:
        raise ShapecrawlError(f"A query gives 1 to {MOST_RESULTS:,} results. `export images` has them all.")
    if query.crops and not (query.example and query.by in CROP_DESCRIPTORS):
        raise ShapecrawlError("Crops of faces are compared with an image, by colour or by texture.")
    if query.matcher not in MATCHER_NAMES:
        raise ShapecrawlError(f"There is no matcher {query.matcher}. Choose from {', '.join(MATCHER_NAMES)}.")
