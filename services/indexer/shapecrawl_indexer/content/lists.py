"""Storing the rows of imported lists. Every write bears repeating."""

from collections.abc import Sequence

from shapecrawl_indexer.content.sightings import Sightings
from shapecrawl_schemas.urls import ListRow, UrlStatus
from shapecrawl_store.interface import Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import SightingRow, facet_of, url_id
from shapecrawl_store.tables.lists import COLUMNS, ColumnRow, ColumnType, list_row_id
from shapecrawl_web.urls import host_of


async def put_list_rows(store: Store, events: Sequence[UrlStatus]) -> None:
    """After their URLs are queued, since a resumed import takes a stored row for done."""
    rows = [(event, event.row) for event in events if event.row]
    if not rows:
        return
    columns = {
        (event.crawl, name, "iso_time" if name in row.times else _type_of(value))
        for event, row in rows
        for name, value in {"": None, **row.columns}.items()
    }
    await store.insert(COLUMNS, [ColumnRow(row_id(*map(str, column)), *column) for column in columns])
    await Sightings(store).put([_sighting(event.crawl, event.url, row) for event, row in rows])


def _sighting(crawl: str, url: str, row: ListRow) -> SightingRow:
    sighting = SightingRow(list_row_id(crawl, row), crawl, "", host_of(url), url, url_id(crawl, url))
    sighting.caption, sighting.listed = row.caption, row
    sighting.facet = facet_of(sighting)
    return sighting


def _type_of(value: object) -> ColumnType | None:
    match value:
        case None | []:
            return None
        case bool():
            return "flag"
        case int():
            return "integer" if -(2**63) <= value < 2**63 else "json"
        case float():
            return "number"
        case str():
            return "text"
        case list() if all(isinstance(item, str) for item in value):
            return "texts"
        case list() if all(_is_exact_as_float(item) for item in value):
            return "numbers"
    return "json"


def _is_exact_as_float(value: object) -> bool:
    return type(value) is float or (type(value) is int and abs(value) <= 2**53)
