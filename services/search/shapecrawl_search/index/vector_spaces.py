"""The registry of vector spaces: the kinds of vector that are indexed, and which of them an image has.

Vectors are filed under a key, and a query reads one key. So two versions of a descriptor, or two models'
embeddings, are never compared. The files do not depend on which model is set: each model has its own key.

To add a space, register it below. The next catch-up builds it, and leaves the other spaces' files alone.
"""

import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from shapecrawl_schemas.images import Descriptor
from shapecrawl_search.index.ann import VectorFile, Vectors
from shapecrawl_search.index.quantized import QuantizedFile
from shapecrawl_search.model.query import crop_space
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.descriptors import CROP_DESCRIPTORS, DESCRIPTORS
from shapecrawl_vision.shape_descriptors import vectors

SHAPE = "shape"
MEANING = "meaning"

Numbered = dict[int, Vectors]
"""By the number of the shape or face; 0 for the whole image."""


@dataclass(frozen=True)
class DescriptorSpace:
    name: str
    version: int
    dimensions: int
    offered: Callable[[ImageRow], Sequence[Descriptor | None]]
    file = VectorFile

    def key(self, model: str = "") -> str:
        return f"{self.name}@{self.version}"

    def filed(self, image: ImageRow) -> dict[str, Numbered]:
        """By key. A vector that today's queries cannot meet is left out."""
        numbered = {
            number: np.array(descriptor.values, np.float32)
            for number, descriptor in enumerate(self.offered(image))
            if descriptor and (descriptor.version, len(descriptor.values)) == (self.version, self.dimensions)
        }
        return {self.key(): {number: one for number, one in numbered.items() if np.isfinite(one).all()}}


@dataclass(frozen=True)
class EmbeddingSpace:
    name: str
    version: int
    dimensions: None = None
    """They are the model's, and only its vectors tell."""
    file = QuantizedFile

    def key(self, model: str) -> str:
        """The start of the keys of this model's vectors. Their length ends each key."""
        return f"{self.name}@{self.version}@{hashlib.sha256(model.encode()).hexdigest()[:16]}@"

    def filed(self, image: ImageRow) -> dict[str, Numbered]:
        model = image.embedding.model if image.embedding else ""
        vector = meaning_of(image, model)
        return {} if vector is None else {f"{self.key(model)}{len(vector)}": {0: vector}}


Space = DescriptorSpace | EmbeddingSpace


def _of_shapes(image: ImageRow) -> list[Descriptor | None]:
    return [shape.vector for shape in image.shapes]


def _of_image(name: str, image: ImageRow) -> list[Descriptor | None]:
    return [image.descriptors.get(name)]


def _of_faces(name: str, image: ImageRow) -> list[Descriptor | None]:
    return [face.descriptors.get(name) for face in image.faces]


def _registered() -> Iterable[Space]:
    yield DescriptorSpace(SHAPE, vectors.VERSION, vectors.DIMENSIONS, _of_shapes)
    for name, kind in DESCRIPTORS.items():
        yield DescriptorSpace(name, kind.version, kind.dimensions, functools.partial(_of_image, name))
        if name in CROP_DESCRIPTORS:
            offered = functools.partial(_of_faces, name)
            yield DescriptorSpace(crop_space(name), kind.version, kind.dimensions, offered)
    yield EmbeddingSpace(MEANING, 1)


SPACES = {space.name: space for space in _registered()}


def versions() -> dict[str, int]:
    return {name: space.version for name, space in SPACES.items()}


def is_current(key: str) -> bool:
    """Whether its space is still registered, at the same version."""
    name, version, *_ = key.split("@")
    return versions().get(name) == int(version)


def space_of(key: str) -> str:
    return key.partition("@")[0]


def filed(image: ImageRow, spaces: Iterable[str] = SPACES) -> dict[str, Numbered]:
    """The image's vectors in these spaces, by key."""
    return {key: numbered for name in spaces for key, numbered in SPACES[name].filed(image).items()}


def vectors_in(space: str, image: ImageRow, model: str = "") -> Numbered:
    """Of embeddings, only this model's."""
    wanted = SPACES[space].key(model)
    return next((numbered for key, numbered in filed(image, [space]).items() if key.startswith(wanted)), {})


def meaning_of(image: ImageRow, model: str) -> Vectors | None:
    """The image's embedding, if this model made it."""
    if image.embedding is None or image.embedding.model != model or len(image.embedding.vector) % 2:
        return None
    vector = np.frombuffer(image.embedding.vector, "<f2").astype(np.float32)
    return vector if np.isfinite(vector).all() else None
