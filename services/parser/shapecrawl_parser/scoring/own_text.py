"""What a page says itself, without the menus that it shares with the rest of its site."""

import re

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.html.text import HEADINGS, SURROUNDINGS, PageText

_LETTER = re.compile(r"[^\W\d_]")
_EMPHASES = ("b", "code", "em", "i", "span", "strong")


def own_text(text: PageText, length: int) -> str:
    skipped = [(span.start, span.end) for tag in SURROUNDINGS for span in text.tagged(tag)]
    skipped += [(span.start, span.end) for span in text.tagged("a") if _is_menu_item(span.element)]
    for main in text.tagged("main")[:1]:
        skipped += [(0, main.start), (main.end, len(text.whole))]
    return " ".join(text.outside(skipped))[:length]


def _is_menu_item(link: Element) -> bool:
    """A link that is neither part of a sentence nor a heading."""
    if link.get("href") is None or next(link.iter(*HEADINGS), None) is not None:
        return False
    parent = link.getparent()
    if parent is not None and parent.tag in _EMPHASES and not _among_words(link):
        link, parent = parent, parent.getparent()
    return not (_among_words(link) or (parent is not None and parent.tag in HEADINGS))


def _among_words(element: Element) -> bool:
    previous, parent = element.getprevious(), element.getparent()
    before = None
    if previous is not None:
        before = previous.tail
    elif parent is not None:
        before = parent.text
    return bool(_LETTER.search(f"{before or ''}{element.tail or ''}"))
