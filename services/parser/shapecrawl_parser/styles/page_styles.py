"""A page's own style elements, and the sheets that it links to."""

from collections.abc import Iterator
from functools import cached_property

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.html.links import References
from shapecrawl_parser.html.text import Span
from shapecrawl_parser.styles.css import (
    Css,
    Offer,
    Shown,
    is_for_screens,
    may_show_images,
    read_style_element,
)
from shapecrawl_parser.styles.selectors import names_in
from shapecrawl_web.styles import pack_names

MAX_SHEETS = 100


class Styling:
    def __init__(self, root: Element, source: bytes, encoding: str) -> None:
        self._root = root
        self._source = source
        self._encoding = encoding

    @cached_property
    def _own(self) -> list[Css]:
        return [
            read_style_element(style.text)
            for style in self._root.iter("style")
            if style.text and may_show_images(style.text) and is_for_screens(style.get("media", ""))
        ]

    def images(self) -> Iterator[tuple[Offer, ...]]:
        """Those of its style elements. A variable's image counts, since a linked sheet may use it."""
        used = (shown.offers for css in self._own for shown in css.shown if shown.offers and self._has(shown))
        return iter(dict.fromkeys(used))

    def sheets(self, links: list[Span], references: References) -> list[str]:
        written = [link.element.get("href", "") for link in links if _loads_a_sheet(link.element)]
        written += [reference for css in self._own for reference in css.imports]
        urls = (references.url_of(reference) for reference in written if reference.strip())
        return list(dict.fromkeys(url for url in urls if url and url != references.page))[:MAX_SHEETS]

    def packed_names(self) -> bytes:
        return pack_names(self._names)

    @cached_property
    def _names(self) -> set[bytes]:
        return names_in(self._source, self._encoding)

    def _has(self, shown: Shown) -> bool:
        return all(name.encode() in self._names for name in shown.needs)


def _loads_a_sheet(link: Element) -> bool:
    rel = link.get("rel", "").lower().split()
    # Pages load a sheet late by preloading it, or by calling it one for print until it has come.
    if "preload" in rel:
        return link.get("as") == "style"
    on_screen = is_for_screens(link.get("media", "")) or link.get("onload") is not None
    return "stylesheet" in rel and "alternate" not in rel and on_screen and link.get("disabled") is None
