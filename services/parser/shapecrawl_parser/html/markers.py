"""Puts empty elements into the tree where a page has backgrounds, and round what changes by itself.

The page's text then says where they stand, and needs writing only once.
"""

import re
from typing import cast

from turbohtml import XPath

from shapecrawl_parser.html.dom import Element, Node
from shapecrawl_parser.html.text import BACKGROUND, PASSING_END, PASSING_START

_VALUES_OF = {attribute: XPath(f"//@{attribute}") for attribute in ("class", "id", "aria-label")}
_HINT = re.compile("ad|sponsor|clock|counter")
_PASSING = re.compile(
    r"(?<![a-z0-9])(?<!has-)(?<!no-)(?<!with-)(?<!tag-)(?<!category-)(?<!fa-)"
    r"(?:ads?|advert(?:s|isements?|ising)?|ad(?:sbygoogle|sense|slot|box|unit|banner)|sponsor(?:ed)?)"
    r"(?![a-z0-9])|(?:^| )(?:(?:hit|visit|visitor|view)[-_]?counter|counter|clock)(?: |$)"
)


def mark_what_passes(root: Element) -> None:
    for attribute, values in _VALUES_OF.items():
        written = set(cast(list[str], values(root.node)))
        names = {name for name in written if _HINT.search(name.lower()) and _PASSING.search(name.lower())}
        for node in root.node.select(f"[{attribute}]:not(body, main)") if names else ():
            if node.attr(attribute) in names and not _is_marked(node):
                node.insert_before(Node(PASSING_START))
                node.append(Node(PASSING_END))


def mark_backgrounds(root: Element, source: bytes) -> None:
    """`source` is the page as `searchable` gives it."""
    if b"url(" in source or b"image-set(" in source:
        for styled in root.node.select("[style*='(']"):
            styled.insert_before(Node(BACKGROUND))


def _is_marked(node: Node) -> bool:
    before = node.previous_sibling
    return isinstance(before, Node) and before.tag == PASSING_START
