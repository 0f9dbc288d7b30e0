"""Fields' docstrings as their descriptions, read only when they are asked for.

Pydantic's `use_attribute_docstrings` reads the source whenever a class is defined, which took a fifth of
every process's start.
"""

import ast
import inspect
import itertools
import textwrap
from functools import cache
from typing import Any


@cache
def field_docstrings(model: type) -> dict[str, str]:
    """Inherited ones too. A field that is declared again loses the earlier docstring."""
    found: dict[str, str] = {}
    for owner in reversed(model.__mro__):
        if not owner.__module__.startswith(("builtins", "pydantic", "typing")):
            found |= _own_docstrings(owner)
    return {name: text for name, text in found.items() if text}


def describe_fields(schema: dict[str, Any], model: type) -> None:
    """For `json_schema_extra`."""
    for name, text in field_docstrings(model).items():
        if name in schema.get("properties", ()):
            schema["properties"][name].setdefault("description", text)


@cache
def _own_docstrings(owner: type) -> dict[str, str]:
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0]
    except (OSError, TypeError, SyntaxError):  # It has no source, or none that stands alone.
        return {}
    found = {}
    for statement, following in itertools.pairwise([*getattr(definition, "body", ()), None]):
        match statement, following:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
            case ast.AnnAssign(ast.Name(name)), _:
                found[name] = ""
    return found
