"""The names that a page must have for a selector to match, and those that a page has."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import Any

Needs = frozenset[str]

_MOST_CHOICES = 64
# A page that nobody touches is in none of these states.
_STATES = frozenset(
    ("hover", "focus", "focus-within", "focus-visible", "active", "visited", "target", "invalid", "disabled")
)
# Parsers supply some of these, and the rest are too many to be worth looking for.
_USUAL_TAGS = ("html", "body", "tbody", "span", "a", "p", "div", "li", "code", "td", "tr", "em")
_TAG = re.compile(rf"<(?!/|(?:{'|'.join(_USUAL_TAGS)})[ >])([a-z][a-z0-9-]*)".encode())
_VALUE = rb"""\s*=\s*("[^"]*|'[^']*|[^\s>]*)"""
_CLASS, _ID = re.compile(b"class" + _VALUE), re.compile(rb"id(?<![\w-]id)" + _VALUE)
# Tailwind's classes hold quotes, as in bg-[url('a.jpg')]. Names are compared without them.
_QUOTE = re.compile(rb"&(?:#x27|#0?39|apos|quot);")
_NO_QUOTES = str.maketrans("", "", "\"'")
_VARIABLE = re.compile(rb"var\(\s*(--[\w-]+)")


def names_in(source: bytes, encoding: str) -> set[bytes]:
    """`source` is the page as `searchable` gives it, which is far quicker to search than its tree."""
    names = {*_TAG.findall(source), *_VARIABLE.findall(source)}
    for sign, pattern in ((b".", _CLASS), (b"#", _ID)):
        values = _QUOTE.sub(b"", b" ".join(set(pattern.findall(source))).translate(None, b"\"'"))
        if not values.isascii() and not encoding.startswith("utf-16"):
            values = values.decode(encoding, "replace").lower().encode()
        names.update([sign + name for name in values.split()])
    return names


def needs_of(tokens: Sequence[Any], within: Iterable[Needs] = (Needs(),)) -> list[Needs]:
    """For each way in which a list of selectors can match. `within` is that of the rule around it."""
    selectors: list[list[Any]] = [[]]
    for token in tokens:
        if token == ",":
            selectors.append([])
        else:
            selectors[-1].append(token)
    return _both(within, [needs for selector in selectors for needs in _of_one(selector)], most=None)


def _of_one(tokens: list[Any]) -> list[Needs]:
    names, choices = set(), [Needs()]
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "hash":
            names.add(f"#{token.value.lower()}")
        elif token.type == "function" and token.lower_name in ("is", "where"):
            choices = _both(choices, needs_of(token.arguments))
        elif token.type == "[] block":
            names.update(_of_attribute([one for one in token.content if one.type != "whitespace"]))
        elif token.type != "ident":
            continue
        elif before == ".":
            names.add(f".{token.value.lower().translate(_NO_QUOTES)}")
        elif before == ":":
            if token.lower_value in _STATES:
                return []
        elif token.lower_value not in _USUAL_TAGS:
            names.add(token.lower_value)
    return _both(choices, [Needs(names)])


def _of_attribute(tokens: list[Any]) -> list[str]:
    """Only `[class=…]` and `[id=…]` name what a page is known by."""
    if len(tokens) != 3 or tokens[0].type != "ident" or tokens[1] not in ("=", "~="):
        return []
    sign = {"class": ".", "id": "#"}.get(tokens[0].lower_value)
    named = sign and tokens[2].type in ("ident", "string")
    return [f"{sign}{name}" for name in tokens[2].value.lower().split()] if named else []


def _both(some: Iterable[Needs], others: Iterable[Needs], most: int | None = _MOST_CHOICES) -> list[Needs]:
    pairs = product(islice(some, _MOST_CHOICES), others)
    return list(islice((one | other for one, other in pairs), most))
