"""The meaning of words, a picture or a drawing, with the likeness from which a picture shows it."""

from shapecrawl_models.embedding import Embedder, Vectors
from shapecrawl_models.meaning import Meaning
from shapecrawl_models.vocabulary import nouns_for, unit, vocabulary_of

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


def meaning_of_picture(vector: Vectors, model: str) -> Meaning:
    return Meaning(model, tuple(vector.tolist()), *_PICTURES)


def meaning_of_drawing(vector: Vectors, model: str) -> Meaning:
    """A doodle is most like other doodles. So what they share goes out, and what it is taken for in."""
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


def meaning_of_text(text: str, embedder: Embedder) -> Meaning:
    [vector] = embedder.embed_texts([" ".join(text.split())])
    half = (_LEAST_LOGIT - embedder.bias) / embedder.scale if embedder.bias else _LEAST_UNBIASED_COSINE
    return Meaning(embedder.name, tuple(vector.tolist()), half, _TEXT_STEEPNESS)
