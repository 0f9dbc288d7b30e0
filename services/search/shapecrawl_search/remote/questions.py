"""What retrieval asks of the indexes, as JSON. Each has the name and the arguments of its method."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from shapecrawl_schemas.base import Sha256
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.index.vector_spaces import SPACES
from shapecrawl_search.model.query import Filters

MOST_HASHES = 10_000
"""In one question, so that it fits a request."""

Count = Annotated[int, Field(ge=0, lt=2**31)]
Hashes = Annotated[list[Sha256], Field(max_length=MOST_HASHES)]


class _Question(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _OfWords(_Question):
    text: str = Field(max_length=2000)
    filters: Filters
    addressed: dict[str, list[Sha256]] | None


class Search(_OfWords):
    method: Literal["search"] = "search"
    top: Count

    def answer(self, indexes: Indexes) -> Any:
        return indexes.words.search(self.text, self.filters, self.top, self.addressed)


class Among(_OfWords):
    method: Literal["among"] = "among"
    hashes: Hashes
    own_words: bool

    def answer(self, indexes: Indexes) -> Any:
        words = indexes.words
        return words.among(self.text, self.filters, self.hashes, self.addressed, own_words=self.own_words)


class CountWords(_OfWords):
    method: Literal["count_words"] = "count_words"

    def answer(self, indexes: Indexes) -> Any:
        return indexes.words.count(self.filters, self.text, self.addressed)


class KeywordsBeside(_Question):
    method: Literal["keywords_beside"] = "keywords_beside"
    word: str = Field(max_length=2000)
    edits: int = Field(ge=0, le=2)

    def answer(self, indexes: Indexes) -> Any:
        return indexes.words.keywords_beside(self.word, self.edits)


class _OfVectors(_Question):
    space: str = Field(max_length=64)
    model: str = Field(max_length=4096)

    def _of_model(self, indexes: Indexes) -> Indexes:
        if self.space not in SPACES:
            raise ShapecrawlError(f"There is no vector space named {self.space}.")
        return indexes.for_model(self.model)


class Nearest(_OfVectors):
    method: Literal["nearest"] = "nearest"
    vector: list[float] = Field(min_length=1)
    top: Count
    among: Hashes | None

    def answer(self, indexes: Indexes) -> Any:
        return self._of_model(indexes).nearest(self.space, self.vector, self.top, self.among)


class CountVectors(_OfVectors):
    method: Literal["count_vectors"] = "count_vectors"

    def answer(self, indexes: Indexes) -> Any:
        return self._of_model(indexes).count(self.space)


IndexQuestion = Search | Among | CountWords | KeywordsBeside | Nearest | CountVectors


class Standing(BaseModel):
    """What a search service tells of itself before it is asked."""

    format: int
    spaces: dict[str, int]
    database: str
    current: bool
    """It holds all that was announced before the request."""
