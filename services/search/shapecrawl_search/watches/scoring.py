"""Scoring new images against all watches, as search would score them."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_search.index.vector_segments import Neighbour
from shapecrawl_search.index.vector_spaces import vectors_in
from shapecrawl_search.model.catalogue import ListedImage
from shapecrawl_search.model.query import Example, Query
from shapecrawl_search.retrieval import by_meaning
from shapecrawl_search.retrieval.searcher import WORDS_SHARE, sameness
from shapecrawl_search.retrieval.shapes import ShapeHit, find_parts, find_shapes, score_sketch
from shapecrawl_search.retrieval.turned_copies import pattern_of
from shapecrawl_search.watches.sieve import Sieve
from shapecrawl_search.watches.wording import Batch, WordSieve
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.descriptors.copies import are_copies


class Scored(NamedTuple):
    watch: str
    place: int
    """Of the image in the list."""
    score: float
    shape: int | None = None


class Scorer:
    def __init__(self, queries: Mapping[str, Query]) -> None:
        self._queries = queries
        self._sieve = Sieve(queries)
        self._words = WordSieve(queries)

    def matches(self, images: Sequence[ListedImage]) -> list[Scored]:
        """For a thread of its own. An image may be in the list several times, with other words."""
        return asyncio.run(self._matches(images)) if images else []

    async def _matches(self, images: Sequence[ListedImage]) -> list[Scored]:
        batch, rows = Batch(images), {one.image.id: one.image for one in images}
        places = defaultdict(list)
        for place, one in enumerate(images):
            places[one.image.id].append(place)
        near, found = self._sieve.candidates(list(rows.values())), []
        for name in near.keys() | self._words.candidates(batch):
            query = self._queries[name]
            if query.example:
                hits = await _hits_or_none(name, query, query.example, [rows[one] for one in near[name]])
                scores = _like(name, query, batch, hits, places)
            else:
                scores = _described(name, query, batch, images, near.get(name, ()), places)
            if admitted := [one for one in scores if query.admits(one.score)]:
                passing = batch.passing(query.filters)
                found += [one for one in admitted if one.place in passing]
        return [one._replace(score=min(max(one.score, 0), 1)) for one in found]


def _described(
    name: str,
    query: Query,
    batch: Batch,
    images: Sequence[ListedImage],
    near: Collection[str],
    places: Mapping[str, Sequence[int]],
) -> Iterator[Scored]:
    meaning = query.meaning
    words = {} if meaning and query.by == "meaning" else batch.word_scores(query.text)
    if not meaning:
        yield from (Scored(name, place, score or 1) for place, score in words.items())
        return
    for place in {*words, *(place for sha256 in near for place in places[sha256])}:
        score = by_meaning.score_described(meaning, images[place].image, words.get(place, 0))
        if score is not None:
            yield Scored(name, place, score)


def _like(
    name: str,
    query: Query,
    batch: Batch,
    hits: Sequence[ShapeHit | Neighbour],
    places: Mapping[str, Sequence[int]],
) -> Iterator[Scored]:
    words = batch.word_scores(query.text) if hits and query.text.strip() else None
    for hit in hits:
        shape = hit.shape if isinstance(hit, ShapeHit) else None
        for place in places[hit.sha256]:
            if words is None or words.get(place) == 0:
                yield Scored(name, place, hit.score, shape)
            elif place in words:
                yield Scored(name, place, (1 - WORDS_SHARE) * hit.score + WORDS_SHARE * words[place], shape)


async def _hits_or_none(
    name: str, query: Query, example: Example, images: Sequence[ImageRow]
) -> Sequence[ShapeHit | Neighbour]:
    """One pair that cannot be compared must not stop every watch for good."""
    try:
        return await _hits(query, example, images)
    except Exception as error:
        if len(images) > 1:
            return [hit for image in images for hit in await _hits_or_none(name, query, example, [image])]
        log.warning("an image cannot be compared", watch=name, image=images[0].id, exc_info=error)
        metrics.ERRORS.labels("watcher", "internal_error").inc()
        return []


async def _hits(query: Query, example: Example, images: Sequence[ImageRow]) -> Sequence[ShapeHit | Neighbour]:
    given = _Given(images)
    if meaning := query.meaning:
        if query.by == "meaning":
            return [Neighbour(one.id, 0, by_meaning.score_alike(meaning, one) or 0) for one in images]
        outlines = score_sketch(example.shapes[0], given.examples, query.matcher) if example.shapes else {}
        hits = [(one, outlines.get(one.id) or Neighbour(one.id, 0, 0)) for one in images]
        return [hit._replace(score=by_meaning.score_drawn(meaning, one, hit.score)) for one, hit in hits]
    if query.by == "part":
        return await find_parts(example.shapes[0].polygon, example.closed, given, len(images))
    if query.by in ("auto", "shape"):
        return await find_shapes(
            example.shapes[0],
            given,
            len(images),
            matcher=query.matcher,
            neighbours=False,
            sketch=example.sketch,
            pattern=pattern_of(example.shapes, example.descriptors),
        )
    if query.by == "copy":
        return [
            Neighbour(sha256, 0, sameness(example, image))
            for sha256, image in given.examples.items()
            if are_copies(example.descriptors, image.descriptors)
        ]
    wanted = example.descriptors[query.by].values
    return [
        Neighbour(one.id, 0, float(np.inner(list(vectors_in(query.space, one).values()), wanted).max()))
        for one in images
    ]


class _Given:
    """Stands in for an index, and offers these images whatever it is asked."""

    def __init__(self, images: Sequence[ImageRow]) -> None:
        self.examples = {image.id: Example(image.shapes, image.descriptors) for image in images}

    def nearest(self, vector: Sequence[float], top: int, space: str = "shape") -> list[Neighbour]:
        return [Neighbour(sha256, 0, 0) for sha256 in self.examples]

    async def images(self, hashes: Collection[str]) -> Mapping[str, Example]:
        return self.examples
