"""The columns of imported lists, as fields of an image's record.

Column NAME is the field `list_NAME`, from the first row that names the image, and `rows` holds all its rows.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from shapecrawl_schemas.urls import ListRow
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables.lists import COLUMNS, ColumnType

ListType = ColumnType | Literal["rows"]
PREFIX = "list_"


@dataclass(frozen=True)
class ListColumns:
    crawl: str | None = None
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    any_list: bool = False

    @classmethod
    async def read(cls, store: Store, crawl: str | None) -> Self:
        found: defaultdict[str, set[ColumnType | None]] = defaultdict(set)
        async for rows in scan(store, COLUMNS, {"crawl": crawl} if crawl else {}):
            for row in rows:
                found[row.name].add(row.type)
        return cls(crawl, {name: _common(found[name]) for name in sorted(found) if name}, bool(found))

    @property
    def fields(self) -> dict[str, ListType]:
        """None where nothing was imported."""
        own: dict[str, ListType] = {PREFIX + name: kind for name, kind in self.types.items()}
        return own | {"rows": "rows"} if self.any_list else {}

    def document(self, listed: Iterable[tuple[str, ListRow]]) -> dict[str, Any]:
        if not self.any_list:
            return {}
        rows = [row for crawl, row in listed if self.crawl in (None, crawl)]
        rows.sort(key=lambda row: (row.file, row.number))
        whole = [
            {"list": row.file, "row": row.number, "url": row.url, "caption": row.caption}
            | self._cells(row.columns)
            for row in rows
        ]
        return self._cells(rows[0].columns if rows else {}) | {"rows": whole}

    def _cells(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        return {PREFIX + name: columns.get(name) for name in self.types}


def _common(types: set[ColumnType | None]) -> ColumnType:
    known = {kind for kind in types if kind}
    if known == {"integer", "number"}:
        return "number"
    return known.pop() if len(known) == 1 else "json"


def for_arrow(document: dict[str, Any], fields: Mapping[str, str]) -> dict[str, Any]:
    """With the values that Arrow takes for these fields."""
    if "rows" not in document:
        return document

    def typed(record: dict[str, Any]) -> dict[str, Any]:
        cells = {name: value for name, value in record.items() if name.startswith(PREFIX)}
        return record | {name: _for_arrow(value, fields[name]) for name, value in cells.items()}

    return typed(document) | {"rows": [typed(row) for row in document["rows"]]}


def _for_arrow(value: Any, kind: str) -> Any:
    if value is None:
        return None
    if kind == "json":
        return json.dumps(value, ensure_ascii=False)
    if value == [] and kind not in ("texts", "numbers"):
        return None
    if kind == "iso_time":
        return datetime.fromisoformat(value)
    return float(value) if kind == "number" else value
