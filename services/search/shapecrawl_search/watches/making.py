"""Making a watch of a query. It is stored prepared, so the watcher needs no model and no example file."""

import re
from dataclasses import asdict, replace
from datetime import UTC, datetime
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from shapecrawl_control.watches import new_secret
from shapecrawl_models.errors import ModelError
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.watches import NAME_PATTERN, Watch
from shapecrawl_search.index.text_query import word_query
from shapecrawl_search.model.query import Example, Filters, Query
from shapecrawl_search.model.question import FieldError, faults_of
from shapecrawl_search.retrieval.preparation import gains_from_model, prepare
from shapecrawl_search.retrieval.searcher import check_query
from shapecrawl_search.watches.webhooks import literal_refusal
from shapecrawl_vision.descriptors.copies import is_comparable
from shapecrawl_web.terms import words
from shapecrawl_web.urls import resolve

_QUERY = TypeAdapter(Query)
_MIN_SCORES = {"shape": 0.8, "part": 0.8, "meaning": 0.8, "colour": 0.95, "texture": 0.99}
_OUTLINE_MIN_SCORE, _TEXT_MIN_SCORE = 0.6, 0.5


def check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise FieldError(
            "A watch's name has up to 64 letters, digits, dots, hyphens and underscores, and starts with "
            "neither a dot nor a hyphen.",
            "name",
        )


def make_watch(query: Query, settings: Settings, webhook: str = "", example_name: str = "") -> Watch:
    """May load the model. Raises `ShapecrawlError` for a search that could never match."""
    webhook = _checked_webhook(webhook, settings) if webhook else ""
    check_query(query)
    _check_watchable(query)
    if query.outline_problem:
        raise Unavailable(f"The watch needs the model. {query.outline_problem}")
    if settings.has_models:
        try:
            query = prepare(query, settings.embedding_model)
        except ModelError as error:
            raise Unavailable(f"The watch needs the model. {error}") from None
    elif query.by == "meaning" and gains_from_model(query) and not query.meaning:
        raise FieldError("A watch by meaning needs the extra `models`, and the models on.", "by")
    if query.example:
        query = replace(query, example=_reduced(query.example, query))
    least = default_min_score(query) if query.min_score is None else query.min_score
    query = replace(query, min_score=least)
    return Watch(
        search=_QUERY.dump_json(query).decode(),
        about=_about(query, example_name)[:1000],
        min_score=least,
        needs_embedding=query.meaning is not None,
        crawl=query.filters.crawl,
        webhook=webhook,
        secret=new_secret() if webhook else "",
    )


def query_in(watch: Watch) -> Query:
    return _QUERY.validate_json(watch.search)


def default_min_score(query: Query) -> float:
    """Words, filters and copies need no cut: an image has them or not."""
    if query.example is None:
        return _TEXT_MIN_SCORE if query.meaning else 0
    if query.example.sketch and query.by != "part":
        return _OUTLINE_MIN_SCORE
    return _MIN_SCORES.get(query.ranked_by[0], 0)


def _check_watchable(query: Query) -> None:
    if query.good or query.bad:
        raise FieldError("A watch takes no marks, since they only reorder a list of results.", "good")
    if not (query.example or query.text.strip() or query.filters != Filters()):
        raise FieldError("Say what to watch for: an image, a sketch, a polygon, words or a filter.", "text")
    with faults_of("text"):
        word_query(query.text, query.filters)
    if query.text.strip() and not words(query.text):
        raise FieldError("The text has no word in it, so nothing could match.", "text")


def _reduced(example: Example, query: Query) -> Example:
    """Only what is compared. The picture is not kept, as it may be removed from the store one day."""
    by = query.ranked_by[0]
    if by in ("shape", "part") and not example.shapes:
        raise FieldError("No outline was found in the example. Watch by colour, texture or copy.", "by")
    if by in ("colour", "texture", "copy") and by not in example.descriptors:
        raise FieldError(f"A watch by {by} needs an image; a sketch or polygon has none.", "by")
    if by == "copy" and not is_comparable(example.descriptors):
        raise FieldError("The example is nearly blank, so its copies cannot be told.", "by")
    shapes = [shape.model_copy(update={"holes": []}) for shape in example.shapes[:1]]
    return replace(example, shapes=shapes, picture=b"", embedding=None, outline_problem="")


def _about(query: Query, example_name: str) -> str:
    parts = []
    if query.example:
        kind = "a drawing" if query.example.sketch else "an image"
        parts.append(f"like {example_name or kind} by {' and '.join(query.ranked_by)}")
    if query.text.strip():
        by = "" if query.example else f" by {' and '.join(query.ranked_by)}"
        parts.append(f"“{query.text.strip()}”{by}")
    unset = asdict(Filters())
    for name, value in asdict(query.filters).items():
        if value != unset[name]:
            parts.append(f"{name.replace('_', ' ')} {_in_words(name, value)}")
    return ", ".join(parts)


def _in_words(name: str, value: object) -> str:
    if name in ("since", "before") and isinstance(value, float):
        return f"{datetime.fromtimestamp(max(value, 0), UTC):%Y-%m-%d %H:%M} UTC"
    return " or ".join(value) if isinstance(value, tuple) else str(value)


def _checked_webhook(typed: str, settings: Settings) -> str:
    """No message quotes it, as it may hold a token."""
    url = resolve(typed.strip()) if re.match("(?i)https?://", typed.strip()) else None
    if not url or len(url) > 4096:
        raise FieldError("A webhook is a whole http or https URL, of up to 4,096 characters.", "webhook")
    if "@" in urlsplit(typed.strip()).netloc:
        raise FieldError("A webhook's URL takes no login. Its calls are signed instead.", "webhook")
    if cause := literal_refusal(url, settings):
        raise FieldError(f"The webhook is refused: {cause}", "webhook")
    return url
