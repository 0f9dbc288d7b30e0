"""Whether something was met lately, in 2 MB however much is met. No I/O.

Two generations of a Bloom filter. At worst, one new thing in a thousand passes for an old one.
"""

from array import array
from collections.abc import Hashable

GENERATION = 150_000
_BLOCKS = 2**17


class Novelty:
    def __init__(self) -> None:
        self._young, self._old, self._held = _empty(), _empty(), 0

    def meet(self, thing: Hashable) -> bool:
        """Returns whether it is new. It is remembered for at least a `GENERATION` of other things."""
        code = hash(thing)
        block = (code >> 24) % _BLOCKS
        bits = 1 << (code & 63) | 1 << (code >> 6 & 63) | 1 << (code >> 12 & 63) | 1 << (code >> 18 & 63)
        if self._young[block] & bits == bits:
            return False
        new = self._old[block] & bits != bits
        if self._held >= GENERATION:
            self._young, self._old, self._held = _empty(), self._young, 0
        self._young[block] |= bits
        self._held += 1
        return new


def _empty() -> "array[int]":
    return array("Q", [0]) * _BLOCKS
