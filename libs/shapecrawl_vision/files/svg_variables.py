"""Putting values in the place of an SVG's CSS variables, which the renderer does not know."""

import copy
import re
from collections import ChainMap, defaultdict

from lxml import etree

from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.css_selectors import declarations, rules, selector
from shapecrawl_vision.files.svg_source import Element, links

MAX_STEPS = 5_000_000
"""Elements that a selector is tried on, and variables that are looked up."""
_LONGEST_VALUE = 10_000
_DEEPEST = 50
_COSTS = {"look-up": 10, "match": 3, "copy": 25}
_VAR = re.compile(r"var\(\s*(--[\w-]+)\s*", re.IGNORECASE)
_BRACKET = re.compile(r"[()]")
_IMPORTANT = re.compile(r"!\s*important$", re.IGNORECASE)

_Scope = ChainMap[str, str | None]
"""None is a variable that cannot be worked out."""


def resolve_variables(root: Element) -> None:
    """In place. Raises `ImageError` if that is too much work."""
    if _uses_variables(root):
        _Resolver(root).run()


def _uses_variables(element: Element) -> bool:
    return any(
        _VAR.search(text)
        for one in element.iter("*")
        for text in (one.text or "", *map(str, one.attrib.values()))
    )


class _Resolver:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._steps = 0
        self._originals: dict[str, tuple[Element, int]] = {}
        self._copies: list[Element] = []

    def run(self) -> None:
        self._inline_sheets()
        used = {link.strip()[1:] for use in self._root.iter("{*}use") for _, link in links(use)}
        for element in self._root.iter("*"):
            if (name := element.get("id", "")) in used:
                size = sum(1 for _ in element.iter())
                self._spend(size)
                if _uses_variables(element):
                    self._originals.setdefault(name, (copy.deepcopy(element), size))
        self._resolve(self._root, ChainMap(), ())
        if self._copies:
            namespace = etree.QName(self._root).namespace
            etree.SubElement(self._root, etree.QName(namespace, "defs")).extend(self._copies)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise ImageError("too_large", f"the SVG's variables take over the limit of {MAX_STEPS:,} steps")

    def _inline_sheets(self) -> None:
        """Each element's style gets the winner of the cascade, for the properties that variables touch."""
        sheets = ("".join(map(str, style.itertext())) for style in self._root.iter("{*}style"))
        found = [(selectors, declarations(block)) for sheet in sheets for selectors, block in rules(sheet)]
        touched = {
            name
            for _, block in found
            for name, value in block.items()
            if name[:2] == "--" or _VAR.search(value)
        }
        elements = sum(1 for _ in self._root.iter("*"))
        offers: defaultdict[Element, list[tuple[bool, tuple[int, ...], str, str]]] = defaultdict(list)
        for selectors, block in found:
            wanted = [(name, value) for name, value in block.items() if name in touched]
            for one in filter(None, map(selector, selectors.split(",") if wanted else ())):
                self._spend(elements * (one.xpath.count("descendant") or 1))
                for element in self._root.xpath(one.xpath):  # type: ignore[union-attr]
                    self._spend(_COSTS["match"] * len(wanted))
                    offers[element] += [  # type: ignore[index]
                        (bool(_IMPORTANT.search(value)), one.specificity, name, value)
                        for name, value in wanted
                    ]
        for element, offered in offers.items():
            own = declarations(element.get("style", ""))
            style = dict(own)
            for important, _, name, value in sorted(offered, key=lambda offer: offer[:2]):
                if name not in own or (important and not _IMPORTANT.search(own[name])):
                    style[name] = value
            self._spend(sum(map(len, style.values())) // 10)
            element.set("style", ";".join(f"{name}:{value}" for name, value in style.items()))

    def _resolve(self, element: Element, scope: _Scope, using: tuple[str, ...]) -> None:
        style = declarations(element.get("style", ""))
        own = {name: _IMPORTANT.sub("", value).strip() for name, value in style.items() if name[:2] == "--"}
        if own:
            scope = scope.new_child()
            for name in list(own):
                self._value(name, scope, own, 0)
        if own or any(map(_VAR.search, style.values())):
            values = {
                name: self._filled(text, scope, {}, 0) for name, text in style.items() if name[:2] != "--"
            }
            element.set("style", ";".join(f"{name}:{value or 'inherit'}" for name, value in values.items()))
        for attribute, text in element.items():
            # A link that a variable made would have escaped the sealing.
            if attribute != "style" and not str(attribute).endswith("href") and _VAR.search(str(text)):
                if value := self._filled(str(text), scope, {}, 0):
                    element.set(attribute, value)
                else:
                    del element.attrib[attribute]
        if etree.QName(element).localname == "use":
            self._copy_for(element, scope, using)
        for child in element.iterchildren("*"):
            self._resolve(child, scope, using)

    def _copy_for(self, use: Element, scope: _Scope, using: tuple[str, ...]) -> None:
        """What is used inherits the variables of the `use`, so each gets a copy of its own."""
        for attribute, link in links(use):
            name = link.strip()[1:]
            if name in self._originals and name not in using and len(using) < _DEEPEST:
                original, size = self._originals[name]
                self._spend(_COSTS["copy"] * size + len(etree.tostring(original)) // 10)
                own = copy.deepcopy(original)
                self._copies.append(own)
                own.set("id", f"{name}-copy-{len(self._copies)}")
                use.set(attribute, f"#{own.get('id')}")
                self._resolve(own, scope, (*using, name))

    def _value(self, name: str, scope: _Scope, pending: dict[str, str], depth: int) -> str | None:
        """`pending` has the element's own variables that are not worked out yet."""
        self._spend(_COSTS["look-up"])
        if name in pending:
            text = pending.pop(name)
            if text not in ("inherit", "unset"):
                scope[name] = None  # So that a cycle ends.
                scope[name] = None if text == "initial" else self._filled(text, scope, pending, depth + 1)
        return scope.get(name)

    def _filled(self, text: str, scope: _Scope, pending: dict[str, str], depth: int) -> str | None:
        """None if a variable has neither a value nor a fallback."""
        filled, at = "", 0
        while found := _VAR.search(text, at):
            if depth > _DEEPEST or len(text) > _LONGEST_VALUE:
                return None
            end = _closing(text, found.end())
            value = self._value(found[1], scope, pending, depth)
            if value is None and text.startswith(",", found.end()):
                value = self._filled(text[found.end() + 1 : end].strip(), scope, pending, depth + 1)
            if value is None or len(filled) + len(value) > _LONGEST_VALUE:
                return None
            self._spend(len(value) // 10)
            filled, at = filled + text[at : found.start()] + value, end + 1
        return filled + text[at:]


def _closing(text: str, at: int) -> int:
    depth = 1
    for bracket in _BRACKET.finditer(text, at):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return bracket.start()
    return len(text)
