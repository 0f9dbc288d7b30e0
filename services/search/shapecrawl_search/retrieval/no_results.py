"""Why a search found nothing. The sentences suit the pages, the API and the command alike."""

from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from shapecrawl_search.index.text_index import WordIndex
from shapecrawl_search.index.text_spelling import respelled, unknown_words
from shapecrawl_search.index.text_syntax import is_plain
from shapecrawl_search.model.query import Addressed, Filters, Query
from shapecrawl_search.retrieval.addresses import images_at
from shapecrawl_search.retrieval.asking import results_of
from shapecrawl_search.retrieval.searcher import Searcher

_FILTERS = {
    "crawl": "is in the crawl {}",
    "host": "is from the host {}",
    "format": "has the format {}",
    "min_size": "has a shorter side of at least {:,} pixels",
    "max_size": "has a shorter side of at most {:,} pixels",
    "min_faces": "has a face count of at least {:,}",
    "max_faces": "has a face count of at most {:,}",
    "licences": "has the licence {}",
    "min_confidence": "has an outline with a confidence of at least {}",
    "since": "was first seen since {}",
    "before": "was first seen before {}",
}
_IN_THE_API = {"licences": "licence", "before": "until"}
_ONLY_WORDS = "Only plain words, without operators or quotation marks, also find what pictures show."
_UNEXAMINED = " Images in which nobody has looked for faces do not count."


@dataclass(frozen=True)
class Cause:
    message: str
    fields: tuple[str, ...] = ()
    """The parts of the search that are to blame, by their names in the API."""
    suggestion: str | None = None
    """The text in another spelling."""


async def count_searched(searcher: Searcher, query: Query) -> int:
    """How many images pass the words and the filters. Each copy counts."""
    text = _narrowing_text(query)
    return searcher.indexes.words.count(query.filters, text, await images_at(searcher.store, text))


async def why_nothing(searcher: Searcher, query: Query, *, bad_marks: bool = False) -> Cause:
    """For a prepared query without results."""
    index, text = searcher.indexes.words, _narrowing_text(query)
    if not index.count(Filters()):
        return Cause("There are no images to search yet.")
    if not index.count(query.filters):
        return _of_filters(index, query.filters, "", {})
    addressed = await images_at(searcher.store, query.text)
    if not index.count(Filters(), text, addressed):
        cause = _of_words(index, text)
        exact = query.by == "auto" and not query.example and not is_plain(text) and searcher.knows_meanings
        return replace(cause, message=f"{cause.message} {_ONLY_WORDS}") if exact else cause
    if not index.count(query.filters, text, addressed):
        return _of_filters(index, query.filters, text, addressed)
    if query.min_score and (found := await results_of(searcher, replace(query, min_score=None))):
        best = round(max(result.score for result in found), 4)
        return Cause(f"No result scores {query.min_score:g} or more. The best has {best:g}.", ("min_score",))
    if bad_marks and await searcher.search(replace(query, top=1)):
        return Cause("Every result is marked bad, or is a copy of one that is.", ("bad",))
    if query.example:
        return _of_example(query)
    worded = query.by != "meaning" and index.count(Filters(), query.text)
    if worded and not index.count(query.filters, query.text):
        return _of_filters(index, query.filters, query.text, {})
    among = "" if query.filters == Filters() else " that passes the filters"
    verb = "shows" if query.by == "meaning" else "has or shows"
    suggestion = respelled(index, query.text, unknown_words(index, query.text))
    return Cause(f"No image{among} {verb} “{query.text.strip()}”.", ("text",), suggestion)


def _narrowing_text(query: Query) -> str:
    """An image that shows what the text means need not have its words."""
    return "" if query.meaning and not query.example else query.text


def _of_words(index: WordIndex, text: str) -> Cause:
    unknown = unknown_words(index, text)
    if not unknown:
        return Cause(f"No image matches “{text.strip()}” as a whole.", ("text",))
    listed = " or ".join(f"“{word}”" for word in unknown)
    return Cause(f"No image has the word {listed}.", ("text",), respelled(index, text, unknown))


def _of_filters(index: WordIndex, filters: Filters, text: str, addressed: Addressed) -> Cause:
    """Blames each filter that leaves nothing by itself, or else all of them together."""
    unset = asdict(Filters())
    given = {name: value for name, value in asdict(filters).items() if value != unset[name]}
    alone = [name for name in given if not index.count(Filters(**{name: given[name]}), text, addressed)]
    blamed = tuple(alone or given)
    phrases = [_FILTERS[name].format(_shown(name, given[name])) for name in blamed]
    failed = (" or " if alone else " and ").join(phrases)
    subject = "No image"
    if text.strip():
        count = index.count(Filters(), text, addressed)
        subject = f"{'1 image has' if count == 1 else f'{count:,} images have'} these words, but none"
    note = _UNEXAMINED if {"min_faces", "max_faces"} & set(blamed) else ""
    return Cause(f"{subject} {failed}.{note}", tuple(_IN_THE_API.get(name, name) for name in blamed))


def _shown(name: str, value: Any) -> Any:
    if name in ("since", "before"):
        return f"{datetime.fromtimestamp(max(value, 0), UTC):%Y-%m-%d %H:%M} UTC"
    return " or ".join(value) if name == "licences" else value


def _of_example(query: Query) -> Cause:
    assert query.example
    narrowed = query.text.strip() or query.filters != Filters()
    images = "image that passes the words and filters" if narrowed else "image"
    if query.crops:
        return Cause(f"No {images} has a face to compare with.{_UNEXAMINED}", ("crops",))
    if query.by == "copy":
        return Cause(f"No {images} is a copy of the example.", ("by",))
    if query.ranked_by in (["shape"], ["part"]):
        if not query.example.shapes:
            return Cause("No outline was found in the example. Compare its colour or texture.", ("by",))
        return Cause(f"No {images} has an outline that matches.", ("by",))
    return Cause(f"No {images} can be compared by {' and '.join(query.ranked_by)}.", ("by",))
