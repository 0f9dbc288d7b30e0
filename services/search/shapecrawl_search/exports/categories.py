"""What an exported image is called: what was asked for, or else what a model takes it for."""

import asyncio
from typing import Literal, NamedTuple

from shapecrawl_schemas.jobs import Embedding
from shapecrawl_search.exports.source import Export
from shapecrawl_search.index.text_syntax import is_plain

_LEAST_PROBABILITY = 0.5


class Label(NamedTuple):
    name: str
    source: Literal["query", "model-labelled"] | None = None
    probability: float | None = None


def common_label(export: Export) -> Label:
    """That of an image which no model names. Operators and addresses choose images, but name nothing."""
    words = " ".join(export.request.text.replace('"', " ").split())
    return Label(words, "query") if is_plain(words) else Label("object")


async def label_of(embedding: Embedding | None, model: str, common: Label) -> Label:
    if common.source or embedding is None or embedding.model != model:
        return common
    from shapecrawl_models.embedding import vector_of
    from shapecrawl_models.vocabulary import nouns_for

    # The first call may have to load the model.
    [(noun, probability)] = await asyncio.to_thread(nouns_for, vector_of(embedding), model, top=1)
    return (
        Label(noun, "model-labelled", round(probability, 3)) if probability >= _LEAST_PROBABILITY else common
    )
