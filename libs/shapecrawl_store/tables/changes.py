"""The latest changes to listings, in the order in which they were committed. Only SQLite has it."""

from dataclasses import dataclass

from shapecrawl_store.table import Row, Table


@dataclass(slots=True)
class ChangeRow(Row):
    """The id is from `change_id`. Changes are numbered from 1, without gaps."""

    sha256: str
    mark: str
    """Random, so that a restored store's change is not taken for the one that had its number before."""


def change_id(number: int) -> str:
    return f"{number:016d}"


CHANGES = Table("changes", ChangeRow)
