"""Which images are one picture: in other sizes and formats, or cropped a little. No I/O."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from shapecrawl_search.index.vector_spaces import meaning_of
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.descriptors.copies import copy_groups
from shapecrawl_vision.descriptors.crops import are_crops

# Two pictures of one thing can be as close as this, so embeddings only choose whose pixels are compared.
_LEAST_COSINE = 0.8
_TRIED_AN_IMAGE = 2
_MOST_TRIED = 100


def picture_groups(images: Sequence[ImageRow]) -> list[int]:
    """For each image the index of the first one of its picture, which may be its own."""
    groups = copy_groups([image.descriptors for image in images])
    leads = [number for number, first in enumerate(groups) if first == number]
    suspects = sorted(_suspects(images, leads), reverse=True)[:_MOST_TRIED]
    for _, later, earlier in sorted(suspects, key=lambda suspect: suspect[1]):
        # With a group's first only, so that a chain of small crops does not become one group.
        first = groups[earlier]
        if groups[later] == later and _are_crops(images[first], images[later]):
            groups[later] = first
    return [groups[first] for first in groups]


def _suspects(images: Sequence[ImageRow], numbers: Sequence[int]) -> Iterator[tuple[float, int, int]]:
    """Pairs of a later and an earlier image, each after its cosine."""
    by_model = defaultdict(list)
    for number in numbers:
        embedding = images[number].embedding
        if embedding and (vector := meaning_of(images[number], embedding.model)) is not None:
            by_model[embedding.model, len(vector)].append((number, vector))
    for embedded in by_model.values():
        matrix = np.stack([vector for _, vector in embedded])
        for row, cosines in enumerate(matrix @ matrix.T):
            for other in np.argsort(-cosines[:row], kind="stable")[:_TRIED_AN_IMAGE]:
                if cosines[other] >= _LEAST_COSINE:
                    yield float(cosines[other]), embedded[row][0], embedded[other][0]


def _are_crops(*images: ImageRow) -> bool:
    try:
        thumbnails = [np.asarray(Image.open(io.BytesIO(one.thumbnail)).convert("RGB")) for one in images]
    except OSError:  # A thumbnail that is missing or damaged shows no likeness.
        return False
    return are_crops(*thumbnails)
