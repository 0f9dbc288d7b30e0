"""Rows and conditions as SQL. Names come from the table declarations, and values are always bound."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Any

from pydantic import TypeAdapter

from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_store.interface import Above, AtMost, Between, In, NotIn, StartsWith, Where
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import LISTINGS
from shapecrawl_store.tables.changes import CHANGES

KEPT_CHANGES = 100_000

# json_each has columns of its own, such as `id` and `path`, which would hide the table's.
_PREFIXES = "SELECT value AS _prefix FROM json_each(?)"


def names(fields: Iterable[str]) -> str:
    """A list of columns; a minus sign makes one descend."""
    return ", ".join(f"[{name[1:]}] DESC" if name.startswith("-") else f"[{name}]" for name in fields)


def select(table: Table[Any], where: Where, order: Sequence[str]) -> tuple[str, list[Any]]:
    """The query, with its limit still to be bound."""
    # For a scan SQLite would take any index that begins with a given field, and then sort all that
    # matches again for each batch. Unless the index narrows it well, walking the ids is linear.
    only_by_id = list(order) == ["id"] and not any(
        all(name.lstrip("-") in where for name in index[:2]) for index in table.all_indexes
    )
    test, values = condition(where, only_by_id=only_by_id)
    ordering = f"ORDER BY {names(order)}" if order else ""
    return f"SELECT {_columns(table)} FROM {table.name} WHERE {test} {ordering} LIMIT ?", values


def condition(where: Where, *, only_by_id: bool = False) -> tuple[str, list[Any]]:
    clauses: list[str] = []
    values: list[Any] = []
    for name, test in where.items():
        # A unary plus keeps SQLite from using an index for the column.
        column = f"+[{name}]" if only_by_id and name != "id" else f"[{name}]"
        match test:
            case In(options) | NotIn(options):
                # One JSON array, since the number of bound values is limited.
                among = f"{column} IN (SELECT value FROM json_each(?))"
                values.append(json.dumps(list(options)))
                # SQL's NULL is neither in a list nor out of it, but None is.
                if None in options:
                    among = f"({among} OR {column} IS NULL)"
                clauses.append(among if isinstance(test, In) else f"({among}) IS NOT 1")
            case Above(bound) | AtMost(bound):
                clauses.append(f"{column} {'>' if isinstance(test, Above) else '<='} ?")
                values.append(bound)
            case Between(above, at_most):
                clauses.append(f"{column} > ? AND {column} <= ?")
                values += [above, at_most]
            case StartsWith(prefixes):
                clauses.append(f"EXISTS (SELECT 1 FROM ({_PREFIXES}) WHERE instr({column}, _prefix) = 1)")
                values.append(json.dumps(list(prefixes)))
            case Shard(count, partitions):  # No index is kept for it, as a data folder has one writer.
                if len(partitions) < count:
                    clauses.append(f"{column} % ? IN (SELECT value FROM json_each(?))")
                    values += [count, json.dumps(list(partitions))]
            case True:  # Written out, so that it matches the condition of a partial index.
                clauses.append(f"{column} IS 1")
            case _:
                clauses.append(f"{column} IS ?")
                values.append(test)
    return " AND ".join(clauses) or "1", values


def stored(table: Table[Any], fields: Mapping[str, Any]) -> list[Any]:
    values = dict(fields)
    for name in table.nested.keys() & values.keys():
        values[name] = table.nested[name].serializer.to_json(values[name]).decode()
    return list(values.values())


def stored_row(table: Table[R], row: R) -> list[Any]:
    values = list(table.values_of(row))
    for at, adapter in _nested(table):
        values[at] = adapter.serializer.to_json(values[at]).decode()
    return values


@cache
def _nested(table: Table[Any]) -> list[tuple[int, TypeAdapter[Any]]]:
    return [(at, table.nested[name]) for at, name in enumerate(table.types) if name in table.nested]


def loaded(table: Table[R], cursor: Iterable[Sequence[Any]]) -> list[R]:
    """The rows of a `select`."""
    return list(map(_reader(table), cursor))


@cache
def _reader(table: Table[R]) -> Callable[[Sequence[Any]], R]:
    hints = list(table.types.items())
    flags = [at for at, (_, hint) in enumerate(hints) if hint is bool]
    nested = [(at, adapter.validator) for at, adapter in _nested(table)]
    # NULL is also what an older row holds in a newer column, and then the default applies.
    required = [name not in table.optional or name in table.nested for name, _ in hints]

    def read(stored: Sequence[Any]) -> R:
        values = list(stored)
        for at in flags:
            values[at] = bool(values[at])
        for at, validator in nested:
            values[at] = values[at] and validator.validate_json(values[at])
        if None not in compress(stored, required):
            return table.row(*values)
        fields = zip(table.types, values, stored, required, strict=True)
        return table.row(
            **{name: value for name, value, raw, needed in fields if raw is not None or not needed}
        )

    return read


@cache
def _columns(table: Table[Any]) -> str:
    return names(table.types)


def missing_columns(connection: sqlite3.Connection, table: Table[Any]) -> list[str]:
    present = {column[1] for column in connection.execute(f"PRAGMA table_info({table.name})")}
    return [name for name in table.types if name not in present]


def create(connection: sqlite3.Connection, table: Table[Any]) -> None:
    """Make the table, or add the columns and indexes that it lacks."""
    columns = ["id TEXT PRIMARY KEY NOT NULL", *(f"[{name}]" for name in table.types if name != "id")]
    connection.execute(f"CREATE TABLE IF NOT EXISTS {table.name} ({', '.join(columns)})")
    for name in missing_columns(connection, table):
        connection.execute(f"ALTER TABLE {table.name} ADD COLUMN [{name}]")
    for index in table.all_indexes:
        name = index_name(table, index)
        rows = f"WHERE [{index[0]}] IS 1" if index[0] in table.partial else ""
        connection.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {table.name} ({names(index)}) {rows}")


def log_changes(connection: sqlite3.Connection) -> None:
    """Has each new stamp of a listing noted in the transaction that writes it, whoever does so."""
    last = f"(SELECT max(id) FROM {CHANGES.name})"
    for name, event in (("put", "INSERT"), ("updated", "UPDATE OF changed_at")):
        connection.execute(
            f"""CREATE TRIGGER IF NOT EXISTS listing_{name} AFTER {event} ON {LISTINGS.name}
            WHEN new.changed_at BEGIN
                INSERT INTO {CHANGES.name} (id, sha256, mark)
                VALUES (printf('%016d', coalesce({last}, 0) + 1), new.id, hex(randomblob(8)));
                DELETE FROM {CHANGES.name} WHERE id <= printf('%016d', {last} - {KEPT_CHANGES});
            END"""
        )


def index_name(table: Table[Any], index: Sequence[str]) -> str:
    return "_".join([table.name, *(name.lstrip("-") for name in index)])
