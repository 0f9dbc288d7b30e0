"""Which typed words no image has, and what may have been meant by them."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from shapecrawl_search.index.text_index import WordIndex
from shapecrawl_search.index.text_syntax import Node, Not, Text, parse
from shapecrawl_search.model.query import Filters
from shapecrawl_web.terms import words

_MOST_CHECKED = 12
# Any word is two edits away from a very short one.
_SHORTEST_FOR_EDITS = {1: 3, 2: 6}


def unknown_words(index: WordIndex, text: str) -> list[str]:
    """Among the first few that the text asks for. A word after NOT is not asked for, nor is an address."""
    tree = parse(text)
    asked = list(dict.fromkeys(_asked_words(tree))) if tree else []
    return [word for word in asked[:_MOST_CHECKED] if not index.count(Filters(), word)]


def respelled(index: WordIndex, text: str, unknown: list[str]) -> str | None:
    """The text with the nearest keyword in place of each of these words. None if no keyword is near."""
    spellings = {word: _nearest(index, word) for word in unknown}
    mended = re.sub(r"[^\W_]+", lambda found: spellings.get(found[0].lower()) or found[0], text)
    return None if mended == text else mended


def _asked_words(node: Node) -> Iterator[str]:
    if isinstance(node, Text):
        if "://" not in node.text:
            yield from (word.written for word in words(node.text) if not word.common)
    elif not isinstance(node, Not):
        for part in node.parts:
            yield from _asked_words(part)


def _nearest(index: WordIndex, word: str) -> str | None:
    for edits, shortest in _SHORTEST_FOR_EDITS.items():
        counts = index.keywords_beside(word, edits) if len(word) >= shortest else {}
        if counts:
            return max(counts, key=lambda one: (SequenceMatcher(None, word, one).ratio(), counts[one], one))
    return None
