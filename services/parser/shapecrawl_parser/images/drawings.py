"""An `<svg>` element of a page as a file of its own, unless it is an icon."""

import re
from contextlib import suppress
from functools import cached_property
from itertools import islice

from lxml import etree

from shapecrawl_parser.html.dom import TEMPLATE, Element
from shapecrawl_parser.images.inline import LARGEST_ICON, has_a_pictures_size
from shapecrawl_parser.images.paints import Paints

_SVG = "http://www.w3.org/2000/svg"
_KEPT_NAME = re.compile(r"(?!on|data-|aria-|xmlns|shapecrawl-|script$|foreignobject$)[a-z][a-z0-9-]*", re.I)
_SHAPES = ("path", "polygon", "polyline", "circle", "ellipse", "line", "rect", "text", "image", "use")
_UNDRAWN = ("defs", "symbol", "clipPath", "mask", "pattern", "marker")
_ICON = re.compile(r"icon|(?<![a-z])(?:fa|bi|spinner)(?![a-z])|(?:^| )(?:[wh]|size)-(?:[1-9]|1[0-2])(?: |$)")
_LENGTH = re.compile(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*(px|pt|r?em|ex|mm|cm|in|)\s*")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "ex": 8, "mm": 3.78, "cm": 37.8, "in": 96}
_REFERENCE = re.compile(r"""^#(.+)|url\(\s*['"]?#([^'")\s]+)""")
_MOST_BORROWED, _DEEPEST = 200, 200
# Each drawing may borrow the same large part, so the copying is bounded for the page as a whole.
_MOST_ELEMENTS = 200_000


class Drawings:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._room = _MOST_ELEMENTS
        self._paints = Paints(root)

    def file_of(self, svg: Element) -> bytes | None:
        if not _is_picture(svg) or self._room <= 0:
            return None
        file = etree.Element("svg", xmlns=_SVG)
        wanted: list[str] = []
        self._copy(svg, file, wanted, 0)
        own = {element.get("id") for element in file.iter()}
        # Symbols and gradients are often kept in another drawing of the page. The list grows meanwhile.
        for name in islice((name for name in wanted if name not in own), _MOST_BORROWED):
            own.add(name)
            if (part := self._by_id.get(name)) is not None and _KEPT_NAME.fullmatch(part.tag):
                copy = etree.SubElement(etree.SubElement(file, "defs"), part.tag)
                self._copy(part, copy, wanted, 0)
        # What only refers to other files would be blank by itself.
        if all(one.tag == "use" or one.get("href", "data:")[:5] != "data:" for one in file.iter(*_SHAPES)):
            return None
        if sheet := self._paints.sheet_for(svg):
            file.insert(0, etree.Element("style"))
            file[0].text = sheet
        return etree.tostring(file, encoding="utf-8")

    @cached_property
    def _by_id(self) -> dict[str | None, Element]:
        outermost = (svg for svg in self._root.iter("svg") if next(svg.iterancestors("svg"), None) is None)
        return {element.get("id"): element for svg in outermost for element in svg.iter()}

    def _copy(self, source: Element, copy: etree._Element, wanted: list[str], depth: int) -> None:
        self._room -= 1
        for written, value in source.items():
            name = "href" if written == "xlink:href" else written
            if _KEPT_NAME.fullmatch(name):
                with suppress(ValueError):  # XML has no control characters.
                    copy.set(name, value)
                wanted.extend(map("".join, _REFERENCE.findall(value)))
        with suppress(ValueError):
            copy.text = source.text
        for child in source.iterchildren() if depth < _DEEPEST else ():
            if _KEPT_NAME.fullmatch(child.tag):
                inner = etree.SubElement(copy, child.tag)
                self._copy(child, inner, wanted, depth + 1)
                with suppress(ValueError):
                    inner.tail = child.tail


def _is_picture(svg: Element) -> bool:
    style = svg.get("style", "").lower().replace(" ", "")
    if "display:none" in style or next(svg.iterancestors("svg", "button", TEMPLATE), None) is not None:
        return False
    sides = [side for name in ("width", "height") if (side := _side(svg, name, style)) is not None]
    if len(sides) < 2:
        # A sheet gives it its size, so only its names and its own units tell.
        decorative = svg.get("aria-hidden") == "true" or _ICON.search(svg.get("class", "").lower())
        box = [_pixels(number) or 0 for number in svg.get("viewBox", "").replace(",", " ").split()[2:4]]
        if len(box) < 2 or not all(box):
            box = [300, 150]
        scale = sides[0] / box[_side(svg, "width", style) is None] if sides else 1
        if not sides and decorative:
            return False
        labelled = not sides and svg.get("role") == "img" and next(svg.iterancestors("a"), None) is None
        sides = [LARGEST_ICON + 1] * 2 if labelled else [side * scale for side in box]
    drawn = (shape for shape in svg.iter(*_SHAPES) if next(shape.iterancestors(*_UNDRAWN), None) is None)
    return has_a_pictures_size(*sides) and next(drawn, None) is not None


def _side(svg: Element, name: str, style: str) -> float | None:
    styled = re.search(rf"(?:^|;){name}:([^;]*)", style)
    return _pixels(styled[1] if styled else svg.get(name, ""))


def _pixels(written: str) -> float | None:
    length = _LENGTH.fullmatch(written)
    return float(length[1]) * _PIXELS[length[2]] if length else None
