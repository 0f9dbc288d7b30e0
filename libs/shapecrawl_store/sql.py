"""Rows and conditions as SQL. Names come from the table declarations, and values are always bound."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shapecrawl_runtime.ownership import Shard
from shapecrawl_store.interface import Above, AtMost, In, NotIn, Where
from shapecrawl_store.table import R, Table


def names(fields: Iterable[str]) -> str:
    """A list of columns; a minus sign makes one descend."""
    return ", ".join(f"[{name[1:]}] DESC" if name.startswith("-") else f"[{name}]" for name in fields)


def condition(where: Where) -> tuple[str, list[Any]]:
    clauses: list[str] = []
    values: list[Any] = []
    for name, test in where.items():
        match test:
            case In(options) | NotIn(options):
                operator = "IN" if isinstance(test, In) else "NOT IN"
                # One JSON array, since the number of bound values is limited.
                clauses.append(f"[{name}] {operator} (SELECT value FROM json_each(?))")
                values.append(json.dumps(list(options)))
            case Above(bound) | AtMost(bound):
                clauses.append(f"[{name}] {'>' if isinstance(test, Above) else '<='} ?")
                values.append(bound)
            case Shard(count, partitions):
                if len(partitions) < count:
                    clauses.append(f"[{name}] % ? IN (SELECT value FROM json_each(?))")
                    values += [count, json.dumps(list(partitions))]
            case _:
                clauses.append(f"[{name}] IS ?")
                values.append(test)
    return " AND ".join(clauses) or "1", values


def stored(table: Table[Any], fields: Mapping[str, Any]) -> list[Any]:
    nested = table.nested
    return [
        nested[name].dump_json(value).decode() if name in nested else value for name, value in fields.items()
    ]


def loaded(table: Table[R], cursor: sqlite3.Cursor) -> list[R]:
    columns: Sequence[str] = [column[0] for column in cursor.description]
    unknown = [name for name in columns if name not in table.types]
    flags = [name for name, hint in table.types.items() if hint is bool and name in columns]
    rows = []
    for values in cursor:
        # NULL is also what an older row holds in a newer column, and then the default applies.
        fields = {name: value for name, value in zip(columns, values, strict=True) if value is not None}
        for name in unknown:
            fields.pop(name, None)
        for name in flags:
            if name in fields:
                fields[name] = bool(fields[name])
        for name, adapter in table.nested.items():
            if name in fields:
                fields[name] = adapter.validate_json(fields[name])
        rows.append(table.row(**fields))
    return rows


def create(connection: sqlite3.Connection, table: Table[Any]) -> None:
    """Make the table, or add the columns and indexes that it lacks."""
    connection.execute(f"CREATE TABLE IF NOT EXISTS {table.name} (id TEXT PRIMARY KEY NOT NULL)")
    present = {column[1] for column in connection.execute(f"PRAGMA table_info({table.name})")}
    for name in table.types:
        if name not in present:
            connection.execute(f"ALTER TABLE {table.name} ADD COLUMN [{name}]")
    for index in table.indexes:
        label = "_".join(name.lstrip("-") for name in index)
        connection.execute(
            f"CREATE INDEX IF NOT EXISTS {table.name}_{label} ON {table.name} ({names(index)})"
        )
