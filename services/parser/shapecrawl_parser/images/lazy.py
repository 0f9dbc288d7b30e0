"""The images that an element keeps in attributes for a script to load.

Every library has names of its own, so the value decides. A name only ranks the values, and vouches for an
address that does not end like an image.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.images.embedded_json import json_images
from shapecrawl_parser.images.references import (
    files_listed,
    is_address,
    is_template,
    names_a_file,
    size_named,
)
from shapecrawl_parser.images.srcset import Candidate, is_srcset, parse_srcset
from shapecrawl_parser.styles.css import read_declarations

# Those that HTML or RDFa gives a meaning, those for words, those for sharing or for passing the time,
# and a framework's bindings, whose values are expressions.
_NOT_LAZY = re.compile(
    r"src|srcset|imagesrcset|style|href|xlink:href|content|poster|data|background|class|id|value|download"
    r"|name|data-name|action|srcdoc|longdesc|usemap|sizes|for|on.*|xmlns.*|aria-.*|item.*"
    r"|(?:.*-)?(?:alt|title|file-?name|image-name|caption|description|label|text|id|key|permalink|placeholder)"
    r"|resource|about|data-pin-.*|data-share.*|[@\[(].*|.*:.*|v-.*|(?:data-)?hx-.*"
)
_OF_PICTURES = re.compile(
    r"(?<![a-z])bg|background|(?:image|img|photo|poster|thumb|thumbnail)(?:-?url|-?src)?$"
)
_OF_SOURCES = re.compile(r"src|source|lazy|original|echo|delayed|defer")
_SURE = re.compile(r"(?:src|lazy|lazyload|original|echo|bg|background|background-image)$")
_FIELD = re.compile(r"(?:\{|%7B)([\w-]+)(?:\}|%7D)", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,5}")


class Lazy(NamedTuple):
    candidate: Candidate
    size: int
    """From `size_named`."""


@lru_cache(maxsize=1024)
def may_be_lazy(name: str) -> bool:
    return not _NOT_LAZY.fullmatch(name)


def is_named_for_pictures(name: str) -> bool:
    return bool(_OF_PICTURES.search(name))


def lazy_offers(element: Element) -> list[Lazy]:
    """The renditions of its one picture. On any element but an image, JSON and lists are left out."""
    is_image = element.tag in ("img", "source", "amp-img")
    return [
        Lazy(candidate, size_named(name))
        for name, value in element.items()
        if may_be_lazy(name)
        for candidate in _candidates(element, name, value.strip(), is_image)
    ]


def size_offered(element: Element) -> int:
    """As `size_named` gives it for the best of its offers."""
    return max((offer.size for offer in lazy_offers(element)), default=0)


def is_json(value: str) -> bool:
    return value.startswith(("{", "[")) and '"' in value


def _candidates(element: Element, name: str, value: str, is_image: bool) -> Iterator[Candidate]:
    if is_json(value):
        for declared in json_images(value, bare_names=True) if is_image else ():
            yield from map(Candidate, declared.references)
    elif value.startswith("data:"):
        if is_image and _SURE.search(name) and size_named(name) >= 0:
            yield Candidate(value)
    elif not name.endswith("set") and (files := files_listed(value)):
        yield from map(Candidate, files[:1] if is_image else ())
    elif "url(" in value:
        for shown in read_declarations(value if ":" in value.partition("(")[0] else f"background:{value}"):
            yield from (Candidate(offer.reference, 0, offer.density) for offer in shown.offers)
    else:
        listed = name.endswith("set") or is_srcset(value)
        for one in parse_srcset(value) if listed else [Candidate(value)]:
            if _is_image(one.reference, name, is_image) or (is_image and name.endswith("srcset")):
                yield from _filled(one, element) if is_template(one.reference) else [one]


def _is_image(value: str, name: str, is_image: bool) -> bool:
    if is_image and _SURE.search(name) and re.search(r"\w[./?]\w", value) and not is_address(value):
        return names_a_file(value) or is_address(f"/{value}")
    vouched = is_named_for_pictures(name) or (is_image and _OF_SOURCES.search(name))
    return names_a_file(value) or (bool(vouched) and is_address(value))


def _filled(template: Candidate, element: Element) -> Iterator[Candidate]:
    """Each `{name}` takes the attribute `data-name`, and `{width}` each of `data-widths`."""
    widths = _NUMBER.findall(element.get("data-widths", ""))[:50]
    for width in widths or [""]:

        def value_of(field: re.Match[str], width: str = width) -> str:
            name = field[1].lower()
            return (name in ("width", "w") and width) or element.get(f"data-{name}") or field[0]

        reference = _FIELD.sub(value_of, template.reference)
        if not is_template(reference):
            yield Candidate(reference, float(width or 0))
