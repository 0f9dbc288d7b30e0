"""How far a log has been read, for a reader that keeps this itself."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Position:
    log: str = ""
    """Tells the log from one that has replaced it."""
    offsets: dict[int, int] = field(default_factory=dict)
    """The next record of each partition. One that is not named is read from 0."""

    def records_before(self, end: "Position") -> int:
        return sum(max(0, offset - self.offsets.get(number, 0)) for number, offset in end.offsets.items())


class Gap(Exception):
    """The log no longer holds every record that came after a position."""
