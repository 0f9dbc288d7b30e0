"""The images that CSS shows, each with what a page needs in order to show it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import tinycss2

from shapecrawl_parser.styles.selectors import Needs, needs_of

MAX_CSS_LENGTH = 4_000_000
MAX_SHOWN = 50_000
"""Each selector counts for each image or variable of its rule."""
_LONGEST_REMEMBERED = 200_000
# Not fonts, cursors, filters or masks, which are no pictures to the eye.
_SHOWING = re.compile(r"background(?:-image)?|content|list-style(?:-image)?|border-image(?:-source)?|--.*")
_GROUPS = ("media", "supports", "layer", "container", "scope")
_SIGN = re.compile(r"url\(|image-set\(|@import", re.IGNORECASE)
_PRINT = re.compile(r"\s*(?:only\s+)?(?:print|speech)\b[^,]*", re.IGNORECASE)


class Offer(NamedTuple):
    reference: str
    density: float = 1
    media_type: str = ""


class Shown(NamedTuple):
    """One layer of a background, or the like."""

    needs: Needs
    offers: tuple[Offer, ...] = ()
    """The renditions of its image."""
    uses: str = ""
    """The variable that gives its image instead."""
    defines: str = ""
    """The variable that it is the value of."""


class Css(NamedTuple):
    shown: list[Shown]
    imports: list[str]


def may_show_images(css: str) -> bool:
    return bool(_SIGN.search(css))


def is_for_screens(media: str) -> bool:
    return not _PRINT.fullmatch(media)


def read_style_element(css: str) -> Css:
    """A site repeats the same one on all its pages."""
    return _remembered(css) if len(css) <= _LONGEST_REMEMBERED else read_css(css)


def read_css(css: str) -> Css:
    found = Css([], [])
    with suppress(RecursionError):
        _read(tinycss2.parse_stylesheet(css[:MAX_CSS_LENGTH], True, True), [Needs()], found)
    return found


_remembered = lru_cache(maxsize=32)(read_css)


def read_declarations(style: str) -> list[Shown]:
    found = Css([], [])
    with suppress(RecursionError):
        _read(tinycss2.parse_blocks_contents(style[:MAX_CSS_LENGTH], True, True), [Needs()], found)
    return found.shown


def _read(nodes: Sequence[Any], within: list[Needs], found: Css) -> None:
    # Of two declarations of one property the later counts, and the earlier is for old browsers.
    layers: dict[str, list[Shown]] = {}
    for node in nodes:
        if node.type == "declaration":
            if _SHOWING.fullmatch(name := node.lower_name) and (values := list(_layers(node.value))):
                layers[name if name.startswith("--") else name.removesuffix("-image")] = values
        elif node.type == "qualified-rule":
            room = len(found.shown) < MAX_SHOWN
            if room and any(token.type in ("url", "function", "{} block") for token in node.content):
                inner = tinycss2.parse_blocks_contents(node.content, True, True)
                _read(inner, needs_of(node.prelude, within), found)
        elif node.type == "at-rule":
            _read_at_rule(node, within, found)
    for name, values in layers.items():
        defines = name if name.startswith("--") else ""
        shown = (one._replace(needs=needs, defines=defines) for needs in within for one in values)
        found.shown.extend(islice(shown, MAX_SHOWN - len(found.shown)))


def _read_at_rule(rule: Any, within: list[Needs], found: Css) -> None:
    prelude = [token for token in rule.prelude if token.type not in ("whitespace", "comment")]
    if rule.lower_at_keyword == "import" and prelude:
        if (reference := _reference(prelude[0])) and is_for_screens(_text(prelude[1:])):
            found.imports.append(reference)
    elif rule.lower_at_keyword in _GROUPS and rule.content and is_for_screens(_text(prelude)):
        _read(tinycss2.parse_blocks_contents(rule.content, True, True), within, found)


def _layers(tokens: Sequence[Any]) -> Iterator[Shown]:
    for token in tokens:
        name = token.lower_name if token.type == "function" else ""
        if token.type == "url" or name == "url":
            yield Shown(Needs(), (Offer(_reference(token)),))
        elif name.endswith("image-set"):
            yield Shown(Needs(), tuple(_image_set(token.arguments)))
        elif name == "var":
            variable = next((one.lower_value for one in token.arguments if one.type == "ident"), "")
            yield Shown(Needs(), uses=variable)
            yield from _layers(token.arguments)
        elif name.endswith("cross-fade"):
            yield from _layers(token.arguments)


def _image_set(tokens: Sequence[Any]) -> list[Offer]:
    offers: list[Offer] = []
    for token in tokens:
        if reference := _reference(token):
            offers.append(Offer(reference))
        elif offers and token.type == "dimension":
            offers[-1] = offers[-1]._replace(density=token.value / (96 if token.lower_unit == "dpi" else 1))
        elif offers and token.type == "function" and token.lower_name == "type":
            offers[-1] = offers[-1]._replace(media_type="".join(map(_reference, token.arguments)))
    return offers


def _reference(token: Any) -> str:
    if token.type == "function" and token.lower_name == "url":
        return next((str(one.value) for one in token.arguments if one.type == "string"), "")
    return str(token.value) if token.type in ("url", "string") else ""


def _text(tokens: Sequence[Any]) -> str:
    return " ".join(str(token.value) for token in tokens if token.type in ("ident", "literal"))
