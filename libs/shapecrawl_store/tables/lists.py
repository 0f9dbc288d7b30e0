"""What is kept of imported lists, besides their rows, which are sightings."""

import json
from dataclasses import dataclass
from typing import Literal

from shapecrawl_schemas.urls import ListRow
from shapecrawl_store.table import Row, Table, row_id

ColumnType = Literal["text", "integer", "number", "flag", "iso_time", "texts", "numbers", "json"]


@dataclass(slots=True)
class ColumnRow(Row):
    """A crawl's lists hold a value of this type in this column. An export needs to know beforehand."""

    crawl: str
    name: str
    """Empty in the row that only says that the crawl has a list."""
    type: ColumnType | None
    """None for an empty cell."""


def list_row_id(crawl: str, row: ListRow) -> str:
    """Its sighting's. By content, so a list that was renamed, sorted or extended repeats no row."""
    return row_id(crawl, "list", json.dumps([row.url, row.caption, row.columns], sort_keys=True))


COLUMNS = Table("list_columns", ColumnRow)
