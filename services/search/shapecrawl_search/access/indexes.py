"""The indexes as a limited token may ask them. What is not passed on here, it cannot reach."""

from collections.abc import Collection
from typing import cast

from numpy.typing import ArrayLike

from shapecrawl_schemas.access import CrawlSet
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.index.text_index import WordIndex
from shapecrawl_search.index.vector_segments import Neighbour


class _LimitedIndexes:
    def __init__(self, whole: Indexes, crawls: CrawlSet) -> None:
        self.model = whole.model
        self._whole = whole
        self._crawls = crawls

    @property
    def words(self) -> WordIndex:
        return self._whole.words.limited_to(self._crawls)

    @property
    def current_at(self) -> float:
        return self._whole.current_at

    def nearest(
        self, space: str, vector: ArrayLike, top: int, among: Collection[str] | None = None
    ) -> list[Neighbour]:
        """Vectors know no crawl. `Selection` narrows them by the words, and the store shows no others."""
        return self._whole.nearest(space, vector, top, among)

    def count(self, space: str) -> int:
        """Only whether any image has such a vector."""
        return min(self._whole.count(space), 1)

    def lacking(self) -> int:
        """It is known only for all crawls together."""
        return 0

    async def catch_up(self) -> None:
        await self._whole.catch_up()


def limited_indexes(whole: Indexes, crawls: CrawlSet) -> Indexes:
    return cast(Indexes, _LimitedIndexes(whole, crawls))
