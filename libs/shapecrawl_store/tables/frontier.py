"""What spares an indexer from reading the URLs when it starts. All of it follows from them."""

import math
import struct
from dataclasses import dataclass, field

from shapecrawl_store.table import Row, Table, row_id
from shapecrawl_store.tables.urls import Queue

Order = tuple[float, float, str]
"""A waiting URL's negated priority, its `due` and its id. The lowest goes first."""


def host_tally_id(crawl: str, host: str) -> str:
    return row_id(crawl, host)


def head_id(crawl: str, host: str, queue: Queue) -> str:
    return row_id(crawl, host, queue)


def rank_of(order: Order) -> str:
    """Text that sorts as the orders do, so that one condition can page through them."""
    numbers = struct.unpack(">2Q", struct.pack(">2d", order[0] + 0.0, order[1] + 0.0))
    first, second = (bits ^ (2**64 - 1 if bits >> 63 else 2**63) for bits in numbers)
    return f"{first:016x}{second:016x}{order[2]}"


def order_of(rank: str) -> Order:
    """The reverse of `rank_of`. A rank that was made of no order comes before all."""
    if len(rank) < 32:
        return -math.inf, -math.inf, ""
    numbers = (int(rank[:16], 16), int(rank[16:32], 16))
    bits = (number ^ (2**63 if number >> 63 else 2**64 - 1) for number in numbers)
    priority, due = struct.unpack(">2d", struct.pack(">2Q", *bits))
    return priority, due, rank[32:]


@dataclass(slots=True)
class HostTallyRow(Row):
    """Counts of one crawl's URLs on one host, named as in a `TallyRow`."""

    crawl: str
    host: str
    slot: int
    counts: dict[str, int] = field(default_factory=dict)
    queued: int = 0
    """Of all kinds, to sort by."""
    epoch: int = 0
    """Of the ledger under which it was written. An earlier owner's write is refused."""
    admitted: bool = False
    """The crawl has a URL there that it did not skip. It follows from the counts."""

    def __post_init__(self) -> None:
        states = (name.partition(":")[2] for name, urls in self.counts.items() if urls)
        self.admitted = any(state and not state.startswith("skipped") for state in states)


@dataclass(slots=True)
class HeadRow(Row):
    """The head of one queue of one crawl on one host. Every queue that holds a URL has one."""

    crawl: str
    host: str
    slot: int
    queue: Queue
    best: list[Order] = field(default_factory=list)
    """Its first URLs. Some may have left since."""
    rank: str = ""
    """Of the first of them. Empty while the host is set aside until `wake_at`."""
    wake_at: float = 0


@dataclass(slots=True)
class Remainder:
    """A tally without the URLs that are being written. With no host, the partition's."""

    crawl: str
    host: str | None
    counts: dict[str, int]


@dataclass(slots=True)
class LedgerRow(Row):
    """Who writes a partition's URLs, and which of them just now. The id is the partition's number."""

    partitions: int
    """How many there were when its tallies were made."""
    epoch: int = 0
    """Rises whenever an indexer takes the partition."""
    urls: list[str] = field(default_factory=list)
    remainders: list[Remainder] = field(default_factory=list)


@dataclass(slots=True)
class RecountRow(Row):
    """Asks a host's owner to count its URLs again. The id is its name."""

    slot: int
    at: int
    """Nanoseconds since 1970."""


@dataclass(slots=True)
class PassedRow(Row):
    """A partition's URLs of one crawl have been gone through for one purpose, such as a new topic."""

    crawl: str
    mark: str
    """Stands for the settings that they were held against."""


HOST_TALLIES = Table(
    "host_tallies", HostTallyRow, indexes=(("host",), ("crawl", "admitted", "-queued", "host"))
)
HEADS = Table("heads", HeadRow, indexes=(("host",),), owned=(("crawl", "queue", "rank"), ("wake_at",)))
LEDGERS = Table("ledgers", LedgerRow)
RECOUNTS = Table("recounts", RecountRow)
PASSED = Table("passed", PassedRow)
