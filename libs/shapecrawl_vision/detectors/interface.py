"""What a detector is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from shapecrawl_vision.base.arrays import Pixels

FACE = "face"


class Find(NamedTuple):
    """In pixels of what the detector was given. It may reach past the edges."""

    left: float
    top: float
    width: float
    height: float
    score: float
    """From 0 to 1."""


class Detector(ABC):
    """Made once in each worker process, with no arguments."""

    kind: str = FACE
    threshold: float = 0
    """A find that scores less is not reported. If it may be a face, it is blurred all the same."""
    side: int = 800
    """The longer side of the pictures that it is given. Small ones are enlarged up to three times."""

    @abstractmethod
    def detect(self, rgb: Pixels) -> Iterable[Find]:
        """`rgb` is upright, and bytes as rows x columns x 3."""
