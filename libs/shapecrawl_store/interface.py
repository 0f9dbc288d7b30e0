"""The store, as the indexer and search see it: tables of rows, and a blob store for files.

Calls take batches. One row's write is atomic and nothing larger is promised, so that MongoDB needs
no transactions. Every decision lives above this interface.
"""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.blobs.interface import BlobStore
from shapecrawl_store.table import R, Table

FORMAT_VERSION = 2


class StoreRefused(ShapecrawlError):
    """The store cannot be opened, and waiting will not help."""


@dataclass(frozen=True)
class In:
    values: Collection[Any]


@dataclass(frozen=True)
class NotIn:
    values: Collection[Any]


@dataclass(frozen=True)
class Above:
    value: float | str


@dataclass(frozen=True)
class AtMost:
    value: float | str


@dataclass(frozen=True)
class Between:
    above: float | str
    at_most: float | str


@dataclass(frozen=True)
class StartsWith:
    """Any of these."""

    prefixes: Collection[str]


Where = Mapping[str, Any]
"""Fields and their conditions: a value, one of the classes above, or a `Shard` for a slot."""


@dataclass(slots=True)
class Change:
    """Set some fields of one row, if it exists and `when` holds."""

    id: str
    fields: Mapping[str, Any]
    when: Where = field(default_factory=dict)


@dataclass(frozen=True)
class Size:
    """In bytes on disk."""

    store: str
    used: int
    free: int | None


class Store(Protocol):
    @property
    def blobs(self) -> BlobStore: ...

    def primary(self) -> "Store":
        """The same store, read only where every acknowledged write shows. It is not to be closed."""

    async def get(self, table: Table[R], ids: Collection[str]) -> dict[str, R]: ...

    async def find(self, table: Table[R], where: Where, *, order: Sequence[str] = (), limit: int) -> list[R]:
        """`order` names fields, with a minus sign before those that descend."""

    async def count(
        self, table: Table[Any], where: Where, by: Sequence[str] = (), *, summing: str | None = None
    ) -> dict[tuple[Any, ...], int]:
        """For each combination of the fields in `by`, its rows or the sum of a field, unless that is 0."""

    async def insert(self, table: Table[R], rows: Sequence[R]) -> None:
        """Rows whose id is taken are left as they are."""

    async def put(self, table: Table[R], rows: Sequence[R]) -> None:
        """Insert or replace."""

    async def update(self, table: Table[Any], changes: Sequence[Change]) -> int:
        """Returns how many changes found their row."""

    async def delete(self, table: Table[Any], where: Where) -> None: ...

    async def settle(self) -> None:
        """Returns once no failover can undo what has been written so far, by anyone."""

    async def size(self) -> Size:
        """From the server's or the file system's own accounts, so it costs no scan."""

    async def close(self) -> None: ...


async def scan(
    store: Store,
    table: Table[R],
    where: Where | None = None,
    size: int = 500,
    *,
    after: str = "",
    key: str = "id",
) -> AsyncIterator[list[R]]:
    """Every matching row, a batch at a time, in the order of a text field that no two of them share."""
    if where and key in where:
        raise ValueError(f"a scan pages by {key}, so it takes no condition on it")
    while rows := await store.find(table, {**(where or {}), key: Above(after)}, order=[key], limit=size):
        yield rows
        after = getattr(rows[-1], key)


async def scan_by(
    store: Store, table: Table[R], field: str, span: Between, where: Where | None = None, size: int = 500
) -> AsyncIterator[list[R]]:
    """The matching rows whose field lies in the span, a batch at a time, along an index of that field.

    A row whose field is raised meanwhile may come twice.
    """
    where = where or {}
    while rows := await store.find(table, {**where, field: span}, order=[field], limit=size):
        if len(rows) < size:
            yield rows
            return
        # The batch may have ended amid the rows that share its last value.
        last = getattr(rows[-1], field)
        if before := [row for row in rows if getattr(row, field) != last]:
            yield before
        async for tied in scan(store, table, {**where, field: last}, size):
            yield tied
        span = Between(last, span.at_most)


def check_format(found: int, place: str) -> None:
    if found > FORMAT_VERSION:
        raise StoreRefused(
            f"{place} was written by a newer shapecrawl (format {found}; this release reads up to "
            f"{FORMAT_VERSION}). It has not been touched. Upgrade shapecrawl to open it."
        )
