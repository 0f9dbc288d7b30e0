"""Style sheets and the pages that use them, and the images that lie inside either."""

from dataclasses import dataclass, field

from shapecrawl_schemas.styles import StyleRule
from shapecrawl_store.table import Row, Table


@dataclass(slots=True)
class SheetRow(Row):
    """What a sheet held at its last visit. The id is its URL's."""

    crawl: str
    host: str
    rules: list[StyleRule] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    """Or the target of its redirect."""


@dataclass(slots=True)
class StyledRow(Row):
    """A page that links to sheets. The id is its URL's."""

    crawl: str
    host: str
    url: str
    theme: str
    """The same for all the pages of a host that link to the same sheets."""
    sheets: list[str]
    names: bytes
    depth: int = 0
    title: str = ""
    keywords: str = ""
    relevance: float | None = None
    images: list[str] = field(default_factory=list)
    """The URLs for which it has a sighting by way of its sheets."""
    reserved: list[str] | None = None
    licence: str | None = None


@dataclass(slots=True)
class SheetUseRow(Row):
    """The pages of a theme link to a sheet, or to one that imports it."""

    crawl: str
    host: str
    theme: str
    sheet: str
    """The id of its URL."""


@dataclass(slots=True)
class InlineRow(Row):
    """The file of an inline image, until it has been traced. The id is its URL's."""

    crawl: str
    host: str
    body: bytes


_FOR_REMOVAL = (("crawl",), ("host",))
SHEETS = Table("sheets", SheetRow, indexes=_FOR_REMOVAL)
STYLED = Table("styled", StyledRow, indexes=(("theme", "id"), *_FOR_REMOVAL))
SHEET_USES = Table("sheet_uses", SheetUseRow, indexes=(("sheet", "id"), *_FOR_REMOVAL))
INLINES = Table("inlines", InlineRow, indexes=_FOR_REMOVAL)
