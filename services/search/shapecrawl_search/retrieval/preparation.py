"""Preparing a query: a model turns its words or its picture into a `Meaning`. It needs no collection."""

import threading
import time
from dataclasses import replace

import numpy as np

from shapecrawl_models.embedding import Embedder, Vectors, load_embedder, picture_for_model, vector_of
from shapecrawl_models.errors import ModelError
from shapecrawl_models.vocabulary import nouns_for, unit, vocabulary_of
from shapecrawl_search.index.text_syntax import is_plain
from shapecrawl_search.model.query import Example, Meaning, Query

# The cosine that scores 0.5, and the steepness there.
_PICTURES = 0.65, 10.0
_DRAWINGS = 0.2, 8.0
_TEXT_STEEPNESS = 40.0
# Words fit a picture from this logit up, which is a cosine of 0.05 for the default model.
_LEAST_LOGIT = -7.0
# CLIP has no bias, so its logits have no level. This is the usual cut for its cosines.
_LEAST_UNBIASED_COSINE = 0.25
_NOUN_WEIGHT = 0.5
_LEAST_PROBABILITY = 0.05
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
        return replace(query, meaning=_of_text(query.text, _embedder(model)))
    vector = _embedding_of(query.example, model)
    if query.example.sketch:
        return replace(query, meaning=meaning_of_drawing(vector, model))
    return replace(query, meaning=Meaning(model, tuple(vector.tolist()), *_PICTURES))


def meaning_of_drawing(vector: Vectors, model: str) -> Meaning:
    """A doodle is most like other doodles. So what they share goes out, and what it is taken for in."""
    with _loading:
        known = vocabulary_of(model)
    named = known.probabilities(vector) @ unit(known.nouns - known.nouns.mean(axis=0))
    meant = unit(unit(vector - known.mean_sketch) + _NOUN_WEIGHT * named)
    nouns = nouns_for(vector, model)
    return Meaning(
        model,
        tuple(meant.tolist()),
        *_DRAWINGS,
        centre=tuple(known.mean_picture.tolist()),
        taken_for=tuple(noun for noun, probability in nouns if probability >= _LEAST_PROBABILITY),
    )


def _of_text(text: str, embedder: Embedder) -> Meaning:
    [vector] = embedder.embed_texts([" ".join(text.split())])
    half = (_LEAST_LOGIT - embedder.bias) / embedder.scale if embedder.bias else _LEAST_UNBIASED_COSINE
    return Meaning(embedder.name, tuple(vector.tolist()), half, _TEXT_STEEPNESS)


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
