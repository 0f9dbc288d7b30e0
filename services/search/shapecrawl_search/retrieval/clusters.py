"""Groups of images that show like things, or whose main shapes are alike. No I/O."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import scipy  # It loads its parts at their first use, which spares a search half a second.

from shapecrawl_search.index.ann import Vectors
from shapecrawl_search.index.vector_spaces import MEANING, SHAPE, meaning_of, vectors_in
from shapecrawl_search.model.catalogue import ListedImage

_WIDEST = {SHAPE: 0.5, MEANING: 1.18}
"""The mean distance between the vectors of two groups that are still joined."""
_MEAN_DAMPING = 10


def like_groups(images: Sequence[ListedImage], model: str = "") -> list[list[ListedImage]]:
    """The largest first, each with its most typical member first. An image like no other is left out.

    Images that have this model's embedding are grouped by it, and the others by shape.
    """
    comparable = defaultdict(list)
    for one in images:
        space, vector = MEANING, meaning_of(one.image, model)
        if vector is None:
            space, vector = SHAPE, vectors_in(SHAPE, one.image).get(0)
        if vector is not None:
            comparable[space, len(vector)].append((one, vector))
    groups = [group for (space, _), some in comparable.items() for group in _groups(some, space)]
    return sorted(groups, key=len, reverse=True)


def _groups(images: Sequence[tuple[ListedImage, Vectors]], space: str) -> list[list[ListedImage]]:
    if len(images) < 2:
        return []
    matrix = np.stack([vector for _, vector in images])
    if space == MEANING:
        # All drawings are alike, and so are all photographs. The mean of a few images is no such style.
        matrix -= matrix.sum(axis=0) / (len(matrix) + _MEAN_DAMPING)
        matrix /= np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
    members = defaultdict(list)
    tree = scipy.cluster.hierarchy.linkage(matrix, "average")
    for row, label in enumerate(scipy.cluster.hierarchy.fcluster(tree, _WIDEST[space], "distance")):
        members[label].append(row)
    return [
        [images[rows[at]][0] for at in np.argsort(-matrix[rows] @ matrix[rows].mean(axis=0), kind="stable")]
        for rows in members.values()
        if len(rows) > 1
    ]
