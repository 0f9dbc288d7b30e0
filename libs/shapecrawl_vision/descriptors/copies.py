"""Whether images are one picture at another size, quality or format."""

from collections.abc import Mapping, Sequence

import numpy as np

from shapecrawl_schemas.images import Descriptor
from shapecrawl_vision.base.arrays import Floats
from shapecrawl_vision.descriptors import DESCRIPTORS

# The hash alone is blind to colour and to fine detail. Each descriptor's distance is taken as a share of
# its tolerance, and a copy's shares sum to at most 1: a variant differs a little in all of them.
_TOLERANCE = {"copy": 0.005, "colour": 0.03, "texture": 0.2}
_MOST_BLANK = 0.1


def are_copies(a: Mapping[str, Descriptor], b: Mapping[str, Descriptor]) -> bool:
    """Blank images, and those that lack a current descriptor, copy nothing."""
    return copy_groups([a, b])[1] == 0


def copy_groups(descriptors: Sequence[Mapping[str, Descriptor]]) -> list[int]:
    """For each image the index of the first earlier one that it copies, or its own.

    Only the first of a group is compared with, so a chain of small changes does not become one group.
    """
    groups = list(range(len(descriptors)))
    known = [index for index in groups if is_comparable(descriptors[index])]
    if len(known) < 2:
        return groups
    vectors = {name: _matrix([descriptors[index][name] for index in known]) for name in _TOLERANCE}
    leads = np.ones(len(known), bool)
    for row in range(1, len(known)):
        hashes = vectors["copy"]
        near = np.flatnonzero(leads[:row] & (1 - hashes[:row] @ hashes[row] <= _TOLERANCE["copy"]))
        if not len(near):
            continue
        shares = np.sum(
            [(1 - vectors[name][near] @ vectors[name][row]) / _TOLERANCE[name] for name in vectors], 0
        )
        originals = near[shares <= 1]
        if len(originals):
            groups[known[row]], leads[row] = known[originals[0]], False
    return groups


def is_comparable(descriptors: Mapping[str, Descriptor]) -> bool:
    current = all(
        name in descriptors and descriptors[name].version == DESCRIPTORS[name].version for name in _TOLERANCE
    )
    return current and descriptors["copy"].values[-1] <= _MOST_BLANK


def _matrix(descriptors: Sequence[Descriptor]) -> Floats:
    return np.array([descriptor.values for descriptor in descriptors], np.float32)
