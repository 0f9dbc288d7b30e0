"""Everyday nouns as a model's vectors, to say what a picture or a drawing shows.

The default model's are shipped, so no first query waits for them. Another model's are worked out once
and kept beside the hub's cache.
"""

import contextlib
import functools
import hashlib
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from shapecrawl_models.embedding import Embedder, Vectors, load_embedder
from shapecrawl_models.errors import ModelError

SHIPPED = Path(__file__).with_name("vocabulary.npz")
SHIPPED_MODEL = "google/siglip-base-patch16-224"
NOUNS = tuple(
    noun
    for line in Path(__file__).with_name("nouns.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
    for noun in line.split(", ")
)
# A model's copy for the CPU is nearer to it than this, and another model is not.
_SAME_MODEL = 0.95


@dataclass(frozen=True)
class Vocabulary:
    nouns: Vectors
    """A row for each. The phrases speak of drawings, which they share, so they tell photographs apart too."""
    scale: float
    mean_sketch: Vectors
    """What all doodles have in common. Like `mean_picture`, it is zero unless the model is the default."""
    mean_picture: Vectors

    @classmethod
    def made_by(cls, embedder: Embedder) -> Self:
        zero = np.zeros(embedder.dimensions, np.float32)
        return cls(embedder.embed_texts([phrase(noun) for noun in NOUNS]), embedder.scale, zero, zero)

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as file:
            if tuple(file["nouns"]) != NOUNS:
                raise ValueError(f"{path} holds other nouns than nouns.txt")
            return cls(unit(file["vectors"].astype(np.float32)), float(file["scale"]), *file["means"])

    def write(self, path: Path) -> None:
        levels = np.round(127 * self.nouns / np.abs(self.nouns).max(axis=-1, keepdims=True)).astype(np.int8)
        partial = path.with_name(f"{path.stem}-{os.urandom(4).hex()}.npz")
        means = [self.mean_sketch, self.mean_picture]
        np.savez_compressed(partial, nouns=NOUNS, vectors=levels, scale=self.scale, means=means)
        partial.replace(path)

    def probabilities(self, vector: NDArray[Any]) -> Vectors:
        """For each noun, that the picture with this embedding shows it and none of the others."""
        logits = self.scale * (self.nouns @ vector)
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum(), np.float32)


def phrase(noun: str) -> str:
    return f"a drawing of {'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def unit(vectors: NDArray[Any]) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9), np.float32)


def nouns_for(vector: NDArray[Any], model: str = SHIPPED_MODEL, *, top: int = 5) -> list[tuple[str, float]]:
    """The likeliest nouns for this model's embedding of a picture, with their probabilities.

    The default model is not loaded for this. For another it raises `ModelError` if that cannot be done.
    """
    vocabulary = vocabulary_of(model)
    if vector.shape != vocabulary.mean_sketch.shape:
        raise ModelError(f"An embedding differs in length from those of {model}. Run `shapecrawl reprocess`.")
    probabilities = vocabulary.probabilities(vector)
    return [(NOUNS[row], float(probabilities[row])) for row in np.argsort(-probabilities)[:top]]


@functools.cache
def vocabulary_of(model: str) -> Vocabulary:
    shipped = Vocabulary.read(SHIPPED)
    if model == SHIPPED_MODEL:
        return shipped
    embedder = load_embedder(model)
    # A name does not tell which model a folder holds, but the vectors do.
    probes = embedder.embed_texts([phrase(noun) for noun in NOUNS[:3]])
    if _agrees(shipped, probes):
        return shipped
    from huggingface_hub.constants import HF_ASSETS_CACHE

    kept = Path(HF_ASSETS_CACHE, "shapecrawl", f"nouns-{hashlib.sha256(os.fsencode(model)).hexdigest()}.npz")
    with contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        if _agrees(vocabulary := Vocabulary.read(kept), probes):
            return vocabulary
    vocabulary = Vocabulary.made_by(embedder)
    with contextlib.suppress(OSError):  # The cache may be read-only.
        kept.parent.mkdir(parents=True, exist_ok=True)
        vocabulary.write(kept)
    return vocabulary


def _agrees(vocabulary: Vocabulary, probes: Vectors) -> bool:
    known = vocabulary.nouns[: len(probes)]
    return known.shape == probes.shape and bool((np.sum(known * probes, axis=1) > _SAME_MODEL).all())
