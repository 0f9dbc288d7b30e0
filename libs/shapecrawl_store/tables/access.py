"""Named tokens, and the log of who changed what."""

from dataclasses import dataclass

from shapecrawl_schemas.access import Actor, Deed, Grant
from shapecrawl_store.table import Row, Table


@dataclass(slots=True)
class TokenRow(Row):
    """The id is its name. A revoked token leaves an empty row, so that no replay brings it back."""

    commanded_at: float
    digest: str = ""
    grant: Grant | None = None


@dataclass(slots=True)
class AuditRow(Row):
    at: float
    by: Actor
    deed: Deed
    of_crawl: str
    """Not named `crawl`, as rows with that field are deleted with their crawl."""


TOKENS = Table("tokens", TokenRow, indexes=(("digest",),))
AUDIT = Table("audit", AuditRow, indexes=(("at", "id"), ("of_crawl", "at", "id")))
