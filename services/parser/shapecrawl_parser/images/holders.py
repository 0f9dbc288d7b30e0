"""The elements other than `<img>` that hold a picture."""

import re
from collections.abc import Iterator

from shapecrawl_parser.html.dom import Element, Node
from shapecrawl_parser.html.text import HOLDER, Span
from shapecrawl_parser.images.drawings import Drawings
from shapecrawl_parser.images.embedded_json import json_images
from shapecrawl_parser.images.json_ld import Declared
from shapecrawl_parser.images.lazy import is_json, is_named_for_pictures, may_be_lazy
from shapecrawl_parser.images.references import files_listed, names_a_file
from shapecrawl_parser.images.sources import Renditions
from shapecrawl_parser.images.srcset import parse_srcset
from shapecrawl_web.image_urls import IMAGE_SUFFIX

_TAGS = (
    "svg",
    "video",
    "object",
    "embed",
    "input[src]",
    "image",
    "amp-img",
    "amp-anim",
    "amp-video",
    "amp-story",
)
STAND_FOR_IMAGES = ("amp-img", "amp-anim", "input")
_NOT_HOLDERS = ("img", "source", "meta", "link", "script", "html")
_SUFFIX = re.compile(IMAGE_SUFFIX.encode())
_FORMAT = re.compile(rb"(?:fm|format)=(?:jpe?g|png|webp|avif)")
# Not one of escaped markup inside a value.
_ATTRIBUTE = re.compile(rb"\s([a-z][a-z0-9_-]{0,60})\s*=(?!\\|&quot;)")
_DATA_ATTRIBUTE = re.compile(rb"data-[a-z0-9_-]{1,60}(?=\s*=)")
_LONGEST_TAG = 4000
_MOST_NAMES = 50
_ICONS = frozenset(("icon", "apple-touch-icon", "apple-touch-icon-precomposed"))


def mark_holders(root: Element, source: bytes) -> None:
    """Puts a marker before each that may be one. `source` is the page as `searchable` gives it."""
    named = (f"[{name}]" for name in _telling_attributes(source))
    for node in root.node.select(", ".join([*_TAGS, *named])):
        if node.tag not in _NOT_HOLDERS:
            node.insert_before(Node(HOLDER))


def _telling_attributes(source: bytes) -> list[str]:
    """Searching the tree for every attribute would take as long as all the rest."""
    names = set()
    for pattern in (_SUFFIX, _FORMAT) if b"fm=" in source or b"format=" in source else (_SUFFIX,):
        end = 0
        for found in pattern.finditer(source):
            start = source.rfind(b"<", max(end, found.start() - _LONGEST_TAG), found.start())
            if start < 0 or not source.startswith(b"<img", start):
                start = max(start, end, found.start() - _LONGEST_TAG)
                names.update(_ATTRIBUTE.findall(source, start, found.start())[-1:])
            end = found.start()
    data = (name.decode() for name in set(_DATA_ATTRIBUTE.findall(source)))
    telling = {*(name.decode() for name in names), *filter(is_named_for_pictures, data)}
    return sorted(name for name in telling if may_be_lazy(name) or name in ("background", "poster"))[
        :_MOST_NAMES
    ]


def held_by(element: Element, renditions: Renditions, drawings: Drawings) -> Iterator[list[str]]:
    """The URLs of each picture that HTML or AMP gives it, the best first."""
    tag = element.tag
    if tag in STAND_FOR_IMAGES:
        if tag != "input" or element.get("type", "").lower() == "image":
            yield renditions.of_image(element.node)
        return
    if tag == "svg" and (file := drawings.file_of(element)):
        yield list(filter(None, [renditions.inline.keep(file)]))
    written = [element.get(name) for name in ("poster", "poster-portrait-src", "background")]
    if tag == "image":
        written.append(element.get("href") or element.get("xlink:href") or element.get("src"))
    elif tag in ("object", "embed"):
        reference = element.get("data") or element.get("src") or ""
        if (
            element.get("type", "").lower().startswith("image/")
            or reference.startswith("data:image/")
            or names_a_file(reference)
        ):
            written.append(reference)
    yield from ([url] for reference in written if reference and (url := renditions.url_of(reference)))


def declared_by(element: Element) -> Iterator[Declared]:
    """The images in JSON and in lists among its attributes."""
    for name, value in element.items():
        if not may_be_lazy(name):
            continue
        if is_json(value):
            yield from json_images(value)
        elif not name.endswith("set"):
            yield from (Declared([file]) for file in files_listed(value))


def linked_images(links: list[Span]) -> Iterator[Declared]:
    """The images that the page preloads or offers, and its icon, whose sizes are one picture."""
    icons: list[tuple[int, str]] = []
    for span in links:
        link = span.element
        rel, reference = link.get("rel", "").lower().split(), link.get("href", "")
        if not _ICONS.isdisjoint(rel):
            icons.append((_icon_size(link, reference), reference))
        elif "image_src" in rel or ("preload" in rel and link.get("as") == "image"):
            offers = sorted(parse_srcset(link.get("imagesrcset", "")), key=lambda one: one[1:], reverse=True)
            yield Declared([*(offer.reference for offer in offers), reference])
    if icons:
        yield Declared([reference for _, reference in sorted(icons, key=lambda icon: -icon[0])])


def _icon_size(link: Element, reference: str) -> int:
    if "svg" in link.get("type", "") or reference.partition("?")[0].endswith(".svg"):
        return 10**6
    usual = 180 if "apple" in link.get("rel", "") else 32
    return max(map(int, re.findall(r"\d{1,5}", link.get("sizes", ""))), default=usual)
