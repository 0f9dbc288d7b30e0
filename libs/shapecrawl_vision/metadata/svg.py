"""Editors note their user's folders in an SVG file, and it may hold whole photographs."""

import re
from collections.abc import Callable

from lxml import etree

from shapecrawl_vision.files.svg_source import NAMESPACE, Element, links

_DRAWN = {
    None,
    NAMESPACE,
    "http://www.w3.org/1999/xlink",
    "http://www.w3.org/1999/xhtml",
    "http://www.w3.org/1998/Math/MathML",
    "http://www.w3.org/XML/1998/namespace",
}
_LOCAL_PATH = re.compile(r"\s*(file:|[a-z]:[\\/]|\\\\|(/|(\.\./)+)(home|Users|root)/)", re.IGNORECASE)


def stripped(data: bytes, strip_images: Callable[[str], str]) -> bytes:
    """`strip_images` rewrites the `data:` URLs in a text."""
    parser = etree.XMLParser(resolve_entities="internal", huge_tree=True)  # type: ignore[arg-type]
    root = etree.fromstring(data.lstrip(), parser)
    before = etree.tostring(root)
    unwanted = {element.tag for element in root.iterdescendants("*") if _is_metadata(element)}
    etree.strip_elements(root, etree.Comment, etree.ProcessingInstruction, *unwanted, with_tail=False)
    for element in root.iter("*"):
        local = [name for name, target in links(element) if _LOCAL_PATH.match(target)]
        for name, value in element.items():
            if name in local or etree.QName(name).namespace not in _DRAWN:
                del element.attrib[name]
            elif "base64," in value:
                element.set(name, strip_images(str(value)))
        if element.text and "base64," in element.text:
            element.text = strip_images(element.text)
    is_bare = root.getprevious() is None and root.getnext() is None and b"<!DOCTYPE" not in data
    if is_bare and etree.tostring(root) == before:
        return data
    return etree.tostring(root, encoding="utf-8")


def _is_metadata(element: Element) -> bool:
    name = etree.QName(element)
    return name.localname == "metadata" or name.namespace not in _DRAWN
