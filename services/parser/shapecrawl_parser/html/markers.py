"""Puts empty elements into the tree where a page has backgrounds, and round what changes by itself.

The page's text then says where they stand, and needs writing only once.
"""

import re

from lxml import etree

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.html.text import BACKGROUND, PASSING_END, PASSING_START

_AD = re.compile(rb"ad(?<![a-z]ad)(?:s?(?![a-z])|vert|sbygoogle|sense|slot|box|unit|banner)")
# One pattern for each, since a search for a fixed start is quick.
_HINTS = (_AD, *map(re.compile, (b"sponsor", b"clock", b"counter")))
_LONGEST_TAG = 2000
_PASSING = re.compile(
    r"(?<![a-z0-9])(?<!has-)(?<!no-)(?<!with-)(?<!tag-)(?<!category-)(?<!fa-)"
    r"(?:ads?|advert(?:s|isements?|ising)?|ad(?:sbygoogle|sense|slot|box|unit|banner)|sponsor(?:ed)?)"
    r"(?![a-z0-9])|(?:^| )(?:(?:hit|visit|visitor|view)[-_]?counter|counter|clock)(?: |$)"
)
# Not one union, which libxml2 merges in quadratic time.
_NAMES = [
    etree.XPath(f"descendant::*/@{name}", smart_strings=False) for name in ("class", "id", "aria-label")
]
_BACKGROUNDS = etree.XPath("descendant::*[contains(@style, '(')]")


def mark_what_passes(root: Element, source: bytes) -> None:
    """`source` is the page as `searchable` gives it."""
    if any(_in_a_name(source, found.start()) for hint in _HINTS for found in hint.finditer(source)):
        for element in _passing(root):
            element.addprevious(etree.Element(PASSING_START))
            element.append(etree.Element(PASSING_END))


def mark_backgrounds(root: Element, source: bytes) -> None:
    if b"url(" in source or b"image-set(" in source:
        for styled in _BACKGROUNDS(root):  # type: ignore[union-attr]
            if isinstance(styled, Element) and styled is not root:
                styled.addprevious(etree.Element(BACKGROUND))


def _in_a_name(source: bytes, position: int) -> bool:
    """Whether the position may be in the value of a class, id or aria-label."""
    equals = source.rfind(b"=", max(0, position - _LONGEST_TAG), position)
    attribute = source[max(0, equals - 12) : max(0, equals)].rstrip()
    return attribute.endswith((b"class", b"id", b"label")) and b">" not in source[equals:position]


def _passing(root: Element) -> list[Element]:
    written = {name for path in _NAMES for name in path(root)}  # type: ignore[union-attr]
    names = {name for name in written if _PASSING.search(str(name).lower())}
    if not names:
        return []
    return [
        element
        for element in root.iterdescendants("*")
        if not names.isdisjoint((element.get("class"), element.get("id"), element.get("aria-label")))
        and element.tag not in ("body", "main")
    ]
