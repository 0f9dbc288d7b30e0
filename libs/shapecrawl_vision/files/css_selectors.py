"""The rules of an SVG's style sheets, and the elements that their plainer selectors match."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

Element = etree._Element

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_STRUCTURE = re.compile(r"[{};]")
_DECLARATION = re.compile(r"""(?:[^;"'(]++|"[^"]*+"?|'[^']*+'?|\([^)]*+\)?)++""")
_COMPOUND = re.compile(r"(\*|[\w-]++)?((?>(?:[.#][\w-]++|:root|\[[\w-]++(?:=[^\]]*+)?\])*))")
_CONDITION = re.compile(r"([.#])([\w-]+)|:root|\[([\w-]+)(?:=([^\]]*))?\]")
_LONGEST_SELECTOR = 500


class Selector(NamedTuple):
    specificity: tuple[int, int, int]
    xpath: str


def rules(sheet: str) -> Iterator[tuple[str, str]]:
    """Selectors and declarations. At-rules, such as one for a dark theme, are passed over."""
    sheet, depth, start, selectors = _COMMENT.sub("", sheet), 0, 0, ""
    for mark in _STRUCTURE.finditer(sheet):
        if mark[0] == "{":
            if not depth:
                selectors, start = sheet[start : mark.start()].strip(), mark.end()
            depth += 1
        elif mark[0] == "}" and depth:
            depth -= 1
            if not depth and not selectors.startswith("@"):
                yield selectors, sheet[start : mark.start()]
        if not depth:
            start = mark.end()


def declarations(block: str) -> dict[str, str]:
    pairs = (one.partition(":") for one in _DECLARATION.findall(_COMMENT.sub("", block)))
    return {name.strip(): value.strip() for name, colon, value in pairs if colon}


def selector(text: str) -> Selector | None:
    """Of types, classes, ids, attributes and `:root`, as children or descendants. None for any other."""
    if len(text) > _LONGEST_SELECTOR:
        return None
    xpath, axis, ids, classes, types = "", "/descendant::", 0, 0, 0
    for word in text.replace(">", " > ").split():
        if word == ">":
            axis = "/"
            continue
        compound = _COMPOUND.fullmatch(word)
        if not compound:
            return None
        xpath, axis = f"{xpath}{axis}*", "/descendant::"
        if compound[1] not in (None, "*"):
            xpath, types = f"{xpath}[local-name()='{compound[1]}']", types + 1
        for sign, name, attribute, value in _CONDITION.findall(compound[2]):
            ids, classes = ids + (sign == "#"), classes + (sign != "#")
            xpath += f"[{_test(sign, name, attribute, value)}]"
    return Selector((ids, classes, types), xpath) if xpath else None


def _test(sign: str, name: str, attribute: str, value: str) -> str:
    if sign == "#":
        return f"@id='{name}'"
    if sign == ".":
        return f"contains(concat(' ', normalize-space(@class), ' '), ' {name} ')"
    if attribute:
        bare = re.sub("['\"]", "", value)
        return f"@*[name()='{attribute}']" + (f"='{bare}'" if value else "")
    return "not(parent::*)"
