"""The images that a query's words and filters allow, as a source of nearest neighbours."""

import itertools
from collections.abc import Collection, Sequence

from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.index.text_schema import FIELD_WEIGHTS
from shapecrawl_search.index.vector_segments import Neighbour
from shapecrawl_search.model.query import Addressed, Example, Filters, Query
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import IMAGES, ImageRow

MOST_LISTED = 50_000
"""More images than this are not listed up front: so many are quicker found among the nearest of all."""
_MOST_EXAMINED = 100_000
AROUND_SCORE = FIELD_WEIGHTS["around"] / FIELD_WEIGHTS["own"]


class Selection:
    def __init__(self, store: Store, indexes: Indexes, query: Query, addressed: Addressed) -> None:
        self._store = store
        self._indexes = indexes
        self._query = query
        self._addressed = addressed
        words = indexes.words
        self._narrowed = bool(query.text.strip() or query.filters != Filters() or words.crawls)
        self._scores = (
            words.matching(query.text, query.filters, MOST_LISTED, addressed) if self._narrowed else {}
        )
        self._listed = len(self._scores) < MOST_LISTED

    def size(self) -> int:
        """How many images are allowed, counted up to `MOST_LISTED` if they are not all."""
        return len(self._scores) if self._narrowed else self._indexes.words.count(Filters())

    def word_scores(self, hashes: Sequence[str]) -> dict[str, float] | None:
        """For images that were found here, by where they have the words. None if there are no words.

        Not by BM25, which would make the score depend on the other images.
        """
        if not any(self._scores.values()):
            return None
        own = self._indexes.words.among(self._query.text, Filters(), hashes, self._addressed, own_words=True)
        return {sha256: 1 if own.get(sha256) else AROUND_SCORE for sha256 in hashes}

    def best_worded(self, top: int) -> list[str]:
        return list(itertools.islice(self._scores, top))

    def matching(self, hashes: Sequence[str]) -> dict[str, float]:
        """Those of these images that are allowed, with their BM25 scores."""
        return self._indexes.words.among(self._query.text, self._query.filters, hashes, self._addressed)

    def nearest(self, vector: Sequence[float], top: int, space: str = "shape") -> list[Neighbour]:
        words, text, filters = self._indexes.words, self._query.text, self._query.filters
        examined = 4 * top
        while not self._listed:
            found = self._indexes.nearest(space, vector, examined)
            passing = self.matching([neighbour.sha256 for neighbour in found])
            allowed = [neighbour for neighbour in found if neighbour.sha256 in passing]
            if len(allowed) >= top or len(found) < examined:
                return allowed[:top]
            if examined >= _MOST_EXAMINED:
                # The allowed images lie far from the example, so they must be listed after all.
                self._scores = words.matching(text, filters, words.count(filters), self._addressed)
                self._listed = True
            examined *= 4
        return self._indexes.nearest(space, vector, top, self._scores if self._narrowed else None)

    async def images(self, hashes: Collection[str]) -> dict[str, Example]:
        rows = await self.rows(hashes)
        return {sha256: Example(row.shapes, row.descriptors) for sha256, row in rows.items()}

    async def rows(self, hashes: Collection[str]) -> dict[str, ImageRow]:
        return await self._store.get(IMAGES, hashes)
