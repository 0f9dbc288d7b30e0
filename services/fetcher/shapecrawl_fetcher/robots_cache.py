"""What is known of each origin's robots.txt, bounded in bytes. Times are handed in."""

from collections import OrderedDict
from dataclasses import dataclass

from shapecrawl_fetcher.robots import Robots
from shapecrawl_fetcher.setbacks import Setback

_ENTRY_BYTES = 1000


@dataclass(frozen=True, slots=True)
class Redirected:
    """How far the redirects have led. With a long delay, each hop is made by another task."""

    url: str
    hops: int


Knowledge = Robots | Redirected | Setback


class RobotsCache:
    def __init__(self, capacity_bytes: int = 64 * 2**20) -> None:
        self._free = capacity_bytes
        self._entries: OrderedDict[str, tuple[Knowledge, float, int]] = OrderedDict()

    def get(self, origin: str, now: float) -> Knowledge | None:
        if origin not in self._entries:
            return None
        self._entries.move_to_end(origin)
        knowledge, until, _ = self._entries[origin]
        return knowledge if now < until else None

    def put(self, origin: str, knowledge: Knowledge, until: float) -> None:
        if origin in self._entries:
            self._free += self._entries.pop(origin)[2]
        weight = _ENTRY_BYTES + (knowledge.weight if isinstance(knowledge, Robots) else 0)
        while self._entries and self._free < weight:
            _, (_, _, freed) = self._entries.popitem(last=False)
            self._free += freed
        self._entries[origin] = knowledge, until, weight
        self._free -= weight
