"""The fills and strokes that a page's style elements give to its drawings."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import dropwhile, islice

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.styles.css import MAX_CSS_LENGTH, is_for_screens
from shapecrawl_vision.files.css_selectors import declarations, rules

_PAINT = re.compile(r"(?:fill|stroke)(?:-[a-z]+)?|stop-(?:color|opacity)")
_SIGN = re.compile(r"fill|stroke|stop-")
# No variables, since their values stay behind in the page.
_VALUE = re.compile(r"(?!.*(?:var|url)\()[\w #%.,()/!+-]{1,200}", re.ASCII)
_SELECTOR = re.compile(r"[\w.#> \n\t-]{1,300}", re.ASCII)
_NAME = re.compile(r"[.#]?[\w-]+")
_MOST_RULES = 500


class Paints:
    def __init__(self, root: Element) -> None:
        self._root = root

    def sheet_for(self, svg: Element) -> str:
        """The rules that may match inside it, without the parts of their selectors that match around it."""
        if not self._rules:
            return ""
        around, inside = _names(svg.iterancestors()), _names(svg.iter("*"))
        sheet = []
        for words, block in self._rules:
            own = list(dropwhile(lambda word: around.issuperset(_NAME.findall(word)), words))
            if own and inside.issuperset(_NAME.findall(selector := " ".join(own))):
                sheet.append(f"{selector}{{{block}}}")
        return "".join(sheet)

    @cached_property
    def _rules(self) -> list[tuple[list[str], str]]:
        sheets = (
            style.text[:MAX_CSS_LENGTH]
            for style in self._root.iter("style")
            if style.text
            and is_for_screens(style.get("media", ""))
            and next(style.iterancestors("svg"), None) is None
        )
        return list(islice((rule for sheet in sheets for rule in _painting(sheet)), _MOST_RULES))


def _painting(sheet: str) -> Iterator[tuple[list[str], str]]:
    for selectors, block in rules(sheet) if _SIGN.search(sheet) else ():
        stated = declarations(block).items() if _SIGN.search(block) else ()
        paints = [
            f"{name}:{value}" for name, value in stated if _PAINT.fullmatch(name) and _VALUE.fullmatch(value)
        ]
        for selector in filter(_SELECTOR.fullmatch, selectors.split(",") if paints else ()):
            yield selector.replace(">", " > ").split(), ";".join(paints)


def _names(elements: Iterable[Element]) -> set[str]:
    names = set()
    for element in elements:
        names.update([element.tag, f"#{element.get('id', '')}"])
        names.update(f".{name}" for name in element.get("class", "").split())
    return names
