"""How a table is declared: a dataclass of its rows, and its indexes."""

import dataclasses
import hashlib
import operator
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import TypeAdapter

_SCALARS = {str, int, float, bool, bytes, type(None)}


@dataclass(slots=True)
class Row:
    """A field added later must have a default, which is what older rows then read as."""

    id: str


R = TypeVar("R", bound=Row)


@dataclass(frozen=True, eq=False)
class Table(Generic[R]):
    name: str
    row: type[R]
    indexes: tuple[tuple[str, ...], ...] = ()
    shard_key: ClassVar[str] = "id"
    """The same for all tables: MongoDB keeps ids unique over its shards only if it shards by them."""
    owned: tuple[tuple[str, ...], ...] = ()
    """More indexes, for the queries that also name a `Shard`. MongoDB has each a second time, by bucket."""
    partial: tuple[str, ...] = ()
    """Flags that are only looked for where set. An index that begins with one holds no other row."""
    scattered: bool = False
    """It grows so large that few of its new ids share a page of their index."""

    @cached_property
    def all_indexes(self) -> tuple[tuple[str, ...], ...]:
        return *self.indexes, *self.owned

    @cached_property
    def types(self) -> dict[str, Any]:
        hints = typing.get_type_hints(self.row)
        return {field.name: hints[field.name] for field in dataclasses.fields(self.row)}

    @cached_property
    def values_of(self) -> Callable[[R], tuple[Any, ...]]:
        """Gives a row's fields, in the order of `types`."""
        return operator.attrgetter(*self.types)

    def fields_of(self, row: R) -> dict[str, Any]:
        return dict(zip(self.types, self.values_of(row), strict=True))

    @cached_property
    def nested(self) -> dict[str, TypeAdapter[Any]]:
        """The fields that hold lists or objects, with what turns each into JSON and back."""
        return {name: TypeAdapter(hint) for name, hint in self.types.items() if not _is_scalar(hint)}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Of the fields that have one other than None."""
        found = {}
        for field in dataclasses.fields(self.row):
            if field.default_factory is not dataclasses.MISSING:
                found[field.name] = field.default_factory()
            elif field.default not in (dataclasses.MISSING, None):
                found[field.name] = field.default
        return found

    @cached_property
    def optional(self) -> frozenset[str]:
        return frozenset(name for name, hint in self.types.items() if type(None) in typing.get_args(hint))


def _is_scalar(hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin is None:
        return hint in _SCALARS
    return origin is typing.Literal or (
        origin in (typing.Union, types.UnionType) and all(map(_is_scalar, typing.get_args(hint)))
    )


def row_id(*parts: str) -> str:
    return hashlib.blake2b("\n".join(parts).encode(), digest_size=12).hexdigest()
