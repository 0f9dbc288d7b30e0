"""Preparing a query: a model turns its words or its picture into a `Meaning`. It needs no collection."""

import threading
import time
from dataclasses import replace

import numpy as np

from shapecrawl_models.embedding import Embedder, Vectors, load_embedder, picture_for_model, vector_of
from shapecrawl_models.errors import ModelError
from shapecrawl_models.interpreting import meaning_of_drawing, meaning_of_picture, meaning_of_text
from shapecrawl_models.vocabulary import vocabulary_of
from shapecrawl_search.index.text_syntax import is_plain
from shapecrawl_search.model.query import Example, Query

_RETRY_SECONDS = 60

_loading = threading.Lock()
_failures: dict[str, tuple[float, str]] = {}


def gains_from_model(query: Query) -> bool:
    example = query.example
    if query.by not in ("auto", "meaning"):
        return False
    if example is None:
        return is_plain(query.text)
    return bool(example.picture or example.embedding) and (example.sketch or query.by == "meaning")


def prepare(query: Query, model: str) -> Query:
    """With its `meaning`, if it gains from one. Raises `ModelError`."""
    if not gains_from_model(query):
        return query
    if query.example is None:
        return replace(query, meaning=meaning_of_text(query.text, _embedder(model)))
    vector = _embedding_of(query.example, model)
    if query.example.sketch:
        with _loading:
            vocabulary_of(model)
        return replace(query, meaning=meaning_of_drawing(vector, model))
    return replace(query, meaning=meaning_of_picture(vector, model))


def _embedding_of(example: Example, model: str) -> Vectors:
    if example.embedding and example.embedding.model == model:
        return vector_of(example.embedding)
    return np.asarray(_embedder(model).embed_images([picture_for_model(example.picture)])[0])


def _embedder(model: str) -> Embedder:
    """Queries that arrive together would each load a copy, or each wait for a download to fail."""
    with _loading:
        until, problem = _failures.get(model, (0, ""))
        if time.monotonic() < until:
            raise ModelError(problem)
        try:
            return load_embedder(model)
        except ModelError as error:
            _failures[model] = time.monotonic() + _RETRY_SECONDS, str(error)
            raise
