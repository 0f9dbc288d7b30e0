"""A search service's indexes, in place of a folder of one's own.

Only the look-ups go to the service. Examples, models and ranking stay with the caller, so its results are
those that its own indexes would give.
"""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.index.indexes import FORMAT, Indexes
from shapecrawl_search.index.vector_segments import Neighbour
from shapecrawl_search.index.vector_spaces import MEANING, versions
from shapecrawl_search.model.query import Addressed, Filters
from shapecrawl_search.remote import questions
from shapecrawl_search.remote.connection import Connection

_BUSY_TRIES = 15
_PAUSE_SECONDS = 1


async def remote_indexes(connection: Connection, settings: Settings) -> tuple[Indexes, bool]:
    """Also whether they hold all that has been announced."""
    try:
        standing = questions.Standing.model_validate(await _standing(connection))
    except ValidationError:
        raise ShapecrawlError(f"{connection.name} does not answer as shapecrawl does.") from None
    if (standing.format, standing.spaces) != (FORMAT, versions()):
        raise ShapecrawlError(
            f"{connection.name} runs another release. Install that one, or unset SHAPECRAWL_SEARCH_URL."
        )
    if standing.database != settings.database:
        raise ShapecrawlError(
            f"{connection.name} does not serve the database {settings.database}. "
            "Check SHAPECRAWL_SEARCH_URL and SHAPECRAWL_DATABASE."
        )
    return cast(Indexes, _Indexes(connection, settings.embedding_model)), standing.current


async def _standing(connection: Connection) -> Any:
    for _ in range(_BUSY_TRIES - 1):
        try:
            return await asyncio.to_thread(connection.json, "GET", "standing")
        except Unavailable:
            await asyncio.sleep(_PAUSE_SECONDS)
    return await asyncio.to_thread(connection.json, "GET", "standing")


def _ask(connection: Connection, question: questions.IndexQuestion) -> Any:
    return connection.json("POST", "questions", question.model_dump(mode="json"))


def _parts(hashes: Iterable[str]) -> Iterator[list[str]]:
    listed = list(hashes)
    for start in range(0, len(listed), questions.MOST_HASHES):
        yield listed[start : start + questions.MOST_HASHES]


def _worded(text: str, filters: Filters, addressed: Addressed | None) -> dict[str, Any]:
    return {"text": text, "filters": filters, "addressed": addressed}


class _Words:
    crawls = None

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def search(
        self, text: str, filters: Filters, top: int, addressed: Addressed | None = None
    ) -> list[tuple[str, float]]:
        question = questions.Search(**_worded(text, filters, addressed), top=min(top, 2**31 - 1))
        return [(sha256, score) for sha256, score in _ask(self._connection, question)]

    def matching(
        self, text: str, filters: Filters, most: int, addressed: Addressed | None = None
    ) -> dict[str, float]:
        return dict(self.search(text, filters, most, addressed))

    def among(
        self,
        text: str,
        filters: Filters,
        hashes: Sequence[str],
        addressed: Addressed | None = None,
        *,
        own_words: bool = False,
    ) -> dict[str, float]:
        found: dict[str, float] = {}
        for part in _parts(hashes):
            question = questions.Among(**_worded(text, filters, addressed), hashes=part, own_words=own_words)
            found |= _ask(self._connection, question)
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))

    def count(self, filters: Filters, text: str = "", addressed: Addressed | None = None) -> int:
        return int(_ask(self._connection, questions.CountWords(**_worded(text, filters, addressed))))

    def keywords_beside(self, word: str, edits: int) -> dict[str, int]:
        return dict(_ask(self._connection, questions.KeywordsBeside(word=word, edits=edits)))


class _Indexes:
    def __init__(self, connection: Connection, model: str) -> None:
        self.model = model
        self.words = _Words(connection)
        self._connection = connection

    def nearest(
        self, space: str, vector: ArrayLike, top: int, among: Collection[str] | None = None
    ) -> list[Neighbour]:
        values, found = np.asarray(vector, np.float32).tolist(), list[Neighbour]()
        for part in [None] if among is None else _parts(among):
            question = questions.Nearest(
                space=space, model=self.model, vector=values, top=min(top, 2**31 - 1), among=part
            )
            found += map(Neighbour._make, _ask(self._connection, question))
        return sorted(found, key=lambda neighbour: (-neighbour.score, neighbour.sha256))[:top]

    def count(self, space: str) -> int:
        return int(_ask(self._connection, questions.CountVectors(space=space, model=self.model)))

    def lacking(self, space: str = MEANING) -> int:
        return max(0, self.words.count(Filters()) - self.count(space))
