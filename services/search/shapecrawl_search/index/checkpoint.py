"""How far the indexes have followed the store's listings. No I/O.

Listings are never deleted. Their `changed_at`, or stamp, is 0 at first and new with each change. Changes
do not land in the order of their stamps, so no single stamp parts the seen from the unseen. Instead, above
a floor, the indexes count their entries by stamp: where the store counts otherwise, there is news.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

Census = Mapping[float, int]
"""How many listings carry each stamp."""

LATEST_WRITE_SECONDS = 120
"""How far behind the newest stamp a change may land, clock differences included."""


@dataclass
class Checkpoint:
    floor: float = -1
    """Every change stamped up to here has been seen."""
    seen: Counter[float] = field(default_factory=Counter)
    witnesses: dict[str, float] = field(default_factory=dict)
    """A few images and their stamps, by which the store is recognised."""

    def recognises(self, stamps: Mapping[str, float]) -> bool:
        """Given the witnesses' stamps in a store: none is gone, none has gone back, and one is unchanged."""
        if stamps.keys() != self.witnesses.keys():
            return False
        changed = [stamp for image, stamp in stamps.items() if stamp != self.witnesses[image]]
        return not changed or (len(changed) < len(stamps) and min(changed) > self.floor)

    def would_miss(self, held: float, stored: float) -> bool:
        """Whether a listing differs from its entry where no catch-up looks."""
        return stored != held and stored <= self.floor

    def agrees_with(self, census: Census) -> bool:
        return self.seen == Counter({stamp: count for stamp, count in census.items() if stamp > self.floor})

    def unread(self, census: Census, rows: int) -> Iterator[list[float]]:
        """The stamps with news, oldest first, in groups of one stamp or of at most `rows` listings."""
        group: list[float] = []
        size = 0
        for stamp in sorted(stamp for stamp in census if census[stamp] != self.seen[stamp]):
            if group and size + census[stamp] > rows:
                yield group
                group, size = [], 0
            group.append(stamp)
            size += census[stamp]
        if group:
            yield group

    def record(self, before: float | None, after: float) -> None:
        if before is not None and before > self.floor:
            self.seen[before] -= 1
        if after > self.floor:
            self.seen[after] += 1

    def advance(self, read_up_to: float, now: float) -> None:
        """`now` keeps one writer whose clock runs ahead from hiding the changes of the others."""
        self.floor = max(self.floor, min(read_up_to, now) - LATEST_WRITE_SECONDS)
        self.seen = Counter({stamp: n for stamp, n in self.seen.items() if n and stamp > self.floor})
