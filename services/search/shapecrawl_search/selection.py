"""The images that a query's words and filters allow, as a source of nearest neighbours."""

from collections.abc import Sequence

from shapecrawl_schemas.images import Shape
from shapecrawl_search.indexes import Indexes
from shapecrawl_search.neighbours import Neighbour
from shapecrawl_search.query import Filters, Query
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import IMAGES

MOST_LISTED = 50_000
"""More images than this are not listed up front: so many are quicker found among the nearest of all."""
_MOST_EXAMINED = 100_000


class Selection:
    def __init__(self, store: Store, indexes: Indexes, query: Query) -> None:
        self._store = store
        self._indexes = indexes
        self._query = query
        self._narrowed = bool(query.text.strip()) or query.filters != Filters()
        words = indexes.words
        self._scores = words.matching(query.text, query.filters, MOST_LISTED) if self._narrowed else {}
        self._listed = len(self._scores) < MOST_LISTED
        self._best = max(self._scores.values(), default=0)

    def word_score(self, sha256: str) -> float | None:
        """From 0 to 1, for an image that was found here. None if the query has no words to score by."""
        return self._scores[sha256] / self._best if self._best else None

    def nearest(self, vector: Sequence[float], top: int, space: str = "shape") -> list[Neighbour]:
        if self._listed:
            return self._indexes.nearest(space, vector, top, self._scores if self._narrowed else None)
        examined = 4 * top
        while True:
            found = self._indexes.nearest(space, vector, examined)
            hashes = [neighbour.sha256 for neighbour in found]
            self._scores |= self._indexes.words.among(self._query.text, self._query.filters, hashes)
            allowed = [neighbour for neighbour in found if neighbour.sha256 in self._scores]
            if len(allowed) >= top or len(found) < examined or examined >= _MOST_EXAMINED:
                return allowed[:top]
            examined *= 4

    async def shapes(self, of: Sequence[Neighbour]) -> list[Shape | None]:
        images = await self._store.get(IMAGES, {neighbour.sha256 for neighbour in of})
        return [
            image.shapes[number] if (image := images.get(sha256)) and number < len(image.shapes) else None
            for sha256, number, _ in of
        ]
