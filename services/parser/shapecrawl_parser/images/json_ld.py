"""The images that a page's JSON-LD names."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from shapecrawl_parser.html.dom import Element


class Declared(NamedTuple):
    """An image that a page names in its metadata."""

    references: list[str]
    """Its renditions, the best first."""
    alt: str = ""
    caption: str = ""
    title: str = ""
    licence: str = ""


def json_ld_images(root: Element) -> Iterator[Declared]:
    for script in root.iter("script"):
        if script.get("type", "").strip().lower().startswith("application/ld+json"):
            try:
                document = json.loads(script.text or "", strict=False)
            except (ValueError, RecursionError):
                continue
            yield from _images_in(document)


def _images_in(document: Any) -> Iterator[Declared]:
    waiting = [(document, "")]
    while waiting:
        node, key = waiting.pop()
        if isinstance(node, list):
            waiting.extend((item, key) for item in reversed(node))
        elif isinstance(node, dict):
            title, licence = _string(node.get("name") or node.get("headline")), _string(node.get("license"))
            if key == "image" or "ImageObject" in _strings(node.get("@type")):
                file = _string(node.get("contentUrl") or node.get("url"))
                files = [file, *_strings(node.get("thumbnailUrl"))]
                yield Declared(
                    files, _string(node.get("description")), _string(node.get("caption")), title, licence
                )
            else:
                for file in _strings(node.get("image")) or _strings(node.get("thumbnailUrl")):
                    yield Declared([file], title=title, licence=licence)
            waiting.extend((item, name) for name, item in reversed(node.items()) if name != "thumbnail")


def _strings(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    # JSON can spell half a surrogate pair, which no record can hold.
    return [item.encode(errors="replace").decode() for item in values if isinstance(item, str)]


def _string(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("url") or value.get("@id") or value.get("@value")
    return next(iter(_strings(value)), "")
