"""An SVG file's XML: whether it is one, its size, and a copy that names no file and no address."""

import io
import math
import re

from lxml import etree

from shapecrawl_vision.base.errors import ImageError

NAMESPACE = "http://www.w3.org/2000/svg"
MAX_ELEMENTS = 200_000
"""Counted with each `use` as a copy of what it names."""
MAX_DEPTH = 200

_DEFAULT_SIZE = (300.0, 150.0)
_PIXELS_PER_UNIT = {
    "": 1,
    "px": 1,
    "pt": 4 / 3,
    "pc": 16,
    "in": 96,
    "cm": 96 / 2.54,
    "mm": 96 / 25.4,
    "em": 16,
}
_NUMBER = r"[-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_LENGTH = re.compile(rf"\s*({_NUMBER})([a-z]*)\s*")
_PROLOGUE = re.compile(r"(?:\s|<\?.*?(?:\?>|\Z)|<!--.*?(?:-->|\Z))*+", re.DOTALL)
_ROOT = re.compile(r"<(?:!DOCTYPE\s+)?(?:\w+:)?svg[\s>/\[]")
_START_BYTES = 65_536
_EMBEDDED_RASTER = re.compile(r"\s*data:image/[\w.+-]+;base64,", re.IGNORECASE)

Element = etree._Element


def starts_as_svg(start: bytes) -> bool:
    """Also if `start` ends among the comments before the first element, which may yet be `svg`."""
    encoding = "utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    text = start[:_START_BYTES].decode(encoding, "ignore")
    prologue = _PROLOGUE.match(text)
    end = prologue.end() if prologue else 0
    rest = text[end:]
    undecided = "<" in text[:end] and len(start) >= 256 and len(rest) < 16 and ">" not in rest
    return undecided or bool(_ROOT.match(rest))


def declared_size(data: bytes) -> tuple[float, float]:
    """In CSS pixels. Only the root's start tag is read."""
    events = etree.iterparse(
        io.BytesIO(data.lstrip()), ("start",), resolve_entities="internal", huge_tree=True
    )
    _, root = next(events)
    if etree.QName(root).localname != "svg":
        raise ImageError("not_an_image", "the file is XML, but not SVG")
    width, height = _length(root.get("width", "")), _length(root.get("height", ""))
    if width and height:
        return width, height
    box = _view_box(root)
    if box and width:
        return width, width * box[1] / box[0]
    if box and height:
        return height * box[0] / box[1], height
    return box or (width or _DEFAULT_SIZE[0], height or _DEFAULT_SIZE[1])


def sealed(data: bytes, size: tuple[float, float], pixels: tuple[int, int]) -> Element:
    """The document, set to fill `pixels`, with no link but to its own parts and to embedded images."""
    # Huge, since an embedded photograph is one attribute. libxml2 still bounds what entities expand to.
    parser = etree.XMLParser(resolve_entities="internal", huge_tree=True)  # type: ignore[arg-type]
    root = etree.fromstring(data.lstrip(), parser)
    for element in root.iter("*"):
        is_image = etree.QName(element).localname in ("image", "feImage")
        for name, target in links(element):
            # The renderer takes anything else on an image for a path, even "#name".
            if not (_EMBEDDED_RASTER.match(target) if is_image else target.lstrip().startswith("#")):
                del element.attrib[name]
    _check_expansion(root)
    if not _view_box(root):
        root.set("viewBox", f"0 0 {size[0]} {size[1]}")
    root.set("width", str(pixels[0]))
    root.set("height", str(pixels[1]))
    if not root.nsmap.get(None) and not root.prefix:
        root.set("xmlns", NAMESPACE)
    return root


def links(element: Element) -> list[tuple[str, str]]:
    """The `href` attributes, of any namespace, and their values."""
    names = (str(name) for name in element.attrib)
    return [(name, element.get(name, "")) for name in names if name.rpartition("}")[2] == "href"]


def _check_expansion(root: Element) -> None:
    by_id = {element.get("id"): element for element in root.iter("*") if element.get("id")}
    sizes: dict[Element, int] = {}

    def size(element: Element, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise ImageError("too_large", f"the SVG nests deeper than the limit of {MAX_DEPTH}")
        if element not in sizes:
            sizes[element] = 0  # The renderer skips a `use` that leads back to itself.
            parts = list(element.iterchildren("*"))
            if etree.QName(element).localname == "use":
                parts += [by_id[key] for _, link in links(element) if (key := link.strip()[1:]) in by_id]
            sizes[element] = 1 + sum([size(part, depth + 1) for part in parts])
            if sizes[element] > MAX_ELEMENTS:
                raise ImageError(
                    "too_large", f"the SVG draws more than the limit of {MAX_ELEMENTS:,} elements"
                )
        return sizes[element]

    size(root, 0)


def _length(text: str) -> float | None:
    """None for a percentage, which depends on the page, and for what is no length."""
    found = _LENGTH.fullmatch(text)
    pixels = float(found[1]) * _PIXELS_PER_UNIT.get(found[2], 0) if found else 0
    return pixels if 0 < pixels < math.inf else None


def _view_box(root: Element) -> tuple[float, float] | None:
    sides = [float(number) for number in re.findall(_NUMBER, root.get("viewBox", ""))[2:]]
    return (sides[0], sides[1]) if len(sides) == 2 and all(0 < side < math.inf for side in sides) else None
