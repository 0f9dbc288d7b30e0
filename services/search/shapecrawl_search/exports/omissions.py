"""The images that were asked for and are not in an export, and why."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Literal, NamedTuple

Reason = Literal["unknown", "not_kept", "unreadable", "reserved", "unexamined", "filtered", "copy"]

FAILURES: tuple[Reason, ...] = ("unknown", "not_kept", "unreadable")
"""The others are left out on purpose."""
MOST_NAMED = 10

_SENTENCES: dict[Reason, tuple[str, str]] = {
    "unknown": ("hash that no stored image has.", "hashes that no stored image has."),
    "not_kept": ("image whose original file was not kept.", "images whose original files were not kept."),
    "unreadable": ("image that could not be converted.", "images that could not be converted."),
    "reserved": (
        "image whose owner refuses training or mining.",
        "images whose owners refuse training or mining.",
    ),
    "unexamined": (
        "image in which nobody has looked for faces.",
        "images in which nobody has looked for faces.",
    ),
    "filtered": ("image that does not pass the filters.", "images that do not pass the filters."),
    "copy": ("copy of another image.", "copies of other images."),
}


class Omission(NamedTuple):
    sha256: str
    url: str
    """Empty if it has none."""
    reason: Reason
    detail: str


class Omissions:
    def __init__(self) -> None:
        self.counts: Counter[Reason] = Counter()
        self.first: defaultdict[Reason, list[Omission]] = defaultdict(list)
        self.listeners: list[Callable[[Omission], None]] = []

    def add(self, omission: Omission) -> None:
        self.counts[omission.reason] += 1
        if self.counts[omission.reason] <= MOST_NAMED:
            self.first[omission.reason].append(omission)
        for listener in self.listeners:
            listener(omission)

    def sentence(self, reason: Reason) -> str:
        """Such as "2 copies of other images."."""
        count = self.counts[reason]
        return f"{count:,} {_SENTENCES[reason][count != 1]}"
