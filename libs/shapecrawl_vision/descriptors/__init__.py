"""How a whole image looks. Each look is a unit vector, and the inner product of two is their similarity."""

from typing import NamedTuple


class Look(NamedTuple):
    version: int
    """Goes up whenever the same picture would get other numbers."""
    dimensions: int


LOOKS = {"colour": Look(1, 64), "texture": Look(1, 61), "copy": Look(1, 64), "pattern": Look(1, 64)}
CROP_LOOKS = ("colour", "texture")
"""Those that a face's crop has too."""
