"""How far the indexes have followed the store's listings. No I/O.

Listings are never deleted. Their `changed_at`, or stamp, is 0 at first and rises with each change. It serves
only as a listing's version: it is never compared with a clock, or with another listing's.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from shapecrawl_runtime.bus.position import Position


@dataclass
class Checkpoint:
    position: Position | None = None
    """Every change before it is in the indexes. None until they have been compared with the whole store."""
    latest: list[str] = field(default_factory=list)
    """The images whose changes were taken in last, which are the first that a restored store lacks."""
    witnesses: dict[str, float] = field(default_factory=dict)
    """Those and a few other images, with their stamps, by which the store is recognised."""

    def recognises(self, stamps: Mapping[str, float]) -> bool:
        """Given the witnesses' stamps in a store: none has gone back, and one is unchanged."""
        rises = [stamps.get(image, 0) - stamp for image, stamp in self.witnesses.items() if stamp]
        return min(rises, default=0) == 0
