"""The kinds of vector that are indexed, and which of them an image has."""

import numpy as np

from shapecrawl_schemas.images import Descriptor
from shapecrawl_search.index.ann import Vectors
from shapecrawl_search.model.query import crop_space
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.descriptors import CROP_DESCRIPTORS, DESCRIPTORS
from shapecrawl_vision.shape_descriptors import vectors

SHAPE = "shape"
_SPACES = DESCRIPTORS | {crop_space(name): DESCRIPTORS[name] for name in CROP_DESCRIPTORS}


def versions() -> dict[str, int]:
    return {SHAPE: vectors.VERSION} | {name: kind.version for name, kind in _SPACES.items()}


def dimensions() -> dict[str, int]:
    return {SHAPE: vectors.DIMENSIONS} | {name: kind.dimensions for name, kind in _SPACES.items()}


def vectors_of(image: ImageRow) -> dict[str, dict[int, Vectors]]:
    """By space, and number of shape or face. One that today's queries cannot meet is left out."""
    version, length = versions(), dimensions()
    offered: dict[str, list[Descriptor | None]] = {
        name: [image.descriptors.get(name)] for name in DESCRIPTORS
    }
    offered[SHAPE] = [shape.vector for shape in image.shapes]
    for name in CROP_DESCRIPTORS:
        offered[crop_space(name)] = [face.descriptors.get(name) for face in image.faces]
    return {
        space: {
            number: vector
            for number, descriptor in enumerate(descriptors)
            if descriptor is not None
            and (descriptor.version, len(descriptor.values)) == (version[space], length[space])
            and np.isfinite(vector := np.array(descriptor.values, np.float32)).all()
        }
        for space, descriptors in offered.items()
    }
