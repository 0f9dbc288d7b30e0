"""Descriptors of a whole image. Each is a unit vector, and the inner product of two is their similarity."""

from typing import NamedTuple


class DescriptorKind(NamedTuple):
    version: int
    """Goes up whenever the same picture would get other numbers."""
    dimensions: int


DESCRIPTORS = {
    "colour": DescriptorKind(1, 64),
    "texture": DescriptorKind(1, 61),
    "copy": DescriptorKind(1, 64),
    "pattern": DescriptorKind(1, 64),
}
PHOTOGRAPH_DESCRIPTORS = ("colour", "texture", "copy")
"""Patterns are compared only between drawings."""
CROP_DESCRIPTORS = ("colour", "texture")
"""Those that a face's crop has too."""
