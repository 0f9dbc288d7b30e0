"""The image URLs in JSON that a page keeps for its scripts."""

import html
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.images.json_ld import Declared
from shapecrawl_parser.images.references import is_address, names_a_file, size_named
from shapecrawl_parser.images.srcset import is_srcset, parse_srcset
from shapecrawl_web.image_urls import IMAGE_SUFFIX

_SIGN = re.compile(rf"{IMAGE_SUFFIX}|image|photo|thumb", re.IGNORECASE)
# Where a script assigns JSON, or hands it to a function.
_START = re.compile(r"""[=(]\s*(?=\{\s*"|\[\s*[{\["\d]|"[{\[])""")
_MOST_STARTS = 200
# A framework's state that is written as JavaScript and not as JSON, as by Nuxt 2 and SvelteKit.
_STATE = re.compile(r"__(?:[A-Z_]{3,40}__\s*=|sveltekit)")
_WHOLE_STRING = re.compile(r"""[:,(\[]\s*("(?:https?:)?(?:\\?/|\\u002[fF])[^"\n]{1,4096}+")(?=\s*[,)\]}])""")
_QUOTED = re.compile(r'"((?:https?:)?/[^"\s\\]+)"')
_ENTITY = re.compile(r"&(?:amp|#\d{1,6}|#x[0-9a-fA-F]{1,5});")
_IMAGE_KEY = re.compile(
    r"(?:image|img|photo|picture|thumbnail|poster)s?(?:[-_]?(?:url|src))?$", re.IGNORECASE
)
_URL_KEYS = ("url", "src", "source_url")
_DECODER = json.JSONDecoder(strict=False)


def script_images(root: Element) -> Iterator[Declared]:
    for script in root.iter("script"):
        text, kind = script.text, script.get("type", "").lower()
        if not text or "ld+json" in kind or not _SIGN.search(text):
            continue
        if "json" in kind:
            yield from json_images(text.strip().removeprefix("<!--"))
            continue
        end = read = 0
        for start in islice(_START.finditer(text), _MOST_STARTS):
            if start.end() >= end:
                document, end = _decode(text, start.end())
                read += end - start.end()
                yield from _images_in(document)
        if read < len(text) / 2 and (state := _STATE.search(text)):
            yield from _images_in([_decode(one, 0)[0] for one in _WHOLE_STRING.findall(text, state.end())])


def json_images(text: str, *, bare_names: bool = False) -> Iterator[Declared]:
    """A file's name without any folder is as a rule relative to something that only the script knows."""
    return _images_in(_decode(text.strip(), 0)[0], bare_names)


def _decode(text: str, start: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None, start


def _images_in(document: Any, bare_names: bool = False) -> Iterator[Declared]:
    def is_image(value: Any, key: str) -> bool:
        if not isinstance(value, str) or not (bare_names or "/" in value):
            return False
        return names_a_file(value) or (bool(_IMAGE_KEY.search(key)) and is_address(value))

    waiting: list[tuple[Any, str, dict[str, Any]]] = [(document, "", {})]
    while waiting:
        node, key, around = waiting.pop()
        if isinstance(node, list):
            waiting.extend((item, key, {}) for item in reversed(node))
        elif isinstance(node, dict):
            # A picture in several sizes: {"small": …, "large": {"url": …}}, or {"a.jpg": [640, 480]}.
            sizes = {name: url for name, item in node.items() if is_image(url := _sized(name, item), key)}
            if sizes:
                best_first = sorted(sizes, key=lambda name: _rank(name, node[name]), reverse=True)
                yield _declared([sizes[name] for name in best_first], around | node)
            waiting.extend(
                (item, key if name in _URL_KEYS else name, node)
                for name, item in reversed(node.items())
                if name not in sizes
            )
        elif isinstance(node, str) and key.lower().endswith("srcset") and is_srcset(node):
            offers = sorted(parse_srcset(node), key=lambda one: one[1:], reverse=True)
            beside = [around[name] for name in _URL_KEYS if is_image(around.get(name), key)]
            # Beside a `src`, it only has other sizes of a picture that is taken already.
            if offers and not beside:
                yield _declared([offer.reference for offer in offers], around)
        elif is_image(node, key):
            yield _declared([node], around)
        elif isinstance(node, str) and '"' in node:
            inner = _decode(node, 0)[0]
            if not isinstance(inner, dict | list):  # Markup, as a rule.
                inner = [_ENTITY.sub(lambda one: html.unescape(one[0]), url) for url in _QUOTED.findall(node)]
            waiting.append((inner, "", {}))


def _sized(name: str, item: Any) -> Any:
    if "/" in name:
        return name if isinstance(item, list) else None
    if not (size_named(name) or name in _URL_KEYS or name.isdecimal()):
        return None
    return next((item[key] for key in _URL_KEYS if key in item), None) if isinstance(item, dict) else item


def _rank(name: str, item: Any) -> tuple[int, float]:
    width = item.get("width") if isinstance(item, dict) else item[0] if item and isinstance(item, list) else 0
    if name.isdecimal():
        width = int(name[:9])
    return 0 if "/" in name else size_named(name), width if isinstance(width, int | float) else 0


def _declared(references: list[str], beside: dict[str, Any]) -> Declared:
    def words(*keys: str) -> str:
        return _whole(next((beside[key] for key in keys if isinstance(beside.get(key), str)), ""))

    alt = words("alt", "altText", "alt_text")
    return Declared(list(map(_whole, references)), alt, words("caption"), words("title", "name"))


def _whole(text: str) -> str:
    """JSON can spell half a surrogate pair, which no record can hold."""
    return text.encode(errors="replace").decode()
