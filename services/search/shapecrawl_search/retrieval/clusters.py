"""Groups of images whose main shapes are alike. No I/O."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from shapecrawl_search.index.vector_spaces import SHAPE, vectors_in
from shapecrawl_search.model.catalogue import ListedImage

_WIDEST = 0.5
"""The mean distance between the shape vectors of two groups that are still joined."""


def shape_groups(images: Sequence[ListedImage]) -> list[list[ListedImage]]:
    """The largest first, each with its most typical member first. An image like no other is left out."""
    shaped = []
    for one in images:
        vectors = vectors_in(SHAPE, one.image)
        if 0 in vectors:
            shaped.append((one, vectors[0]))
    if len(shaped) < 2:
        return []
    matrix = np.stack([vector for _, vector in shaped])
    members = defaultdict(list)
    for row, label in enumerate(fcluster(linkage(matrix, "average"), _WIDEST, "distance")):
        members[label].append(row)
    return [
        [shaped[rows[at]][0] for at in np.argsort(-matrix[rows] @ matrix[rows].mean(axis=0), kind="stable")]
        for rows in sorted(members.values(), key=len, reverse=True)
        if len(rows) > 1
    ]
