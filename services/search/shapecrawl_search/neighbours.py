"""What a vector index answers with."""

from typing import NamedTuple


class Neighbour(NamedTuple):
    sha256: str
    shape: int
    """Which of the image's shapes matched; 0 for a descriptor of the whole image."""
    score: float
