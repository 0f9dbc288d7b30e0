"""How relevant a page and each of its images are, and which images are kept. No I/O.

What a page says itself, without the menus that it shares with the rest of its site.

The words that a page is about, by frequency and place.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import filterfalse, islice
from operator import itemgetter

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.html.text import HEADINGS, SURROUNDINGS, PageText
from shapecrawl_schemas.pages import OFF_TOPIC, PageImage
from shapecrawl_web.relevance import Subject, file_words
from shapecrawl_web.terms import Word, words

# How far each kind of evidence, at its strongest, would make an image relevant by itself.
_OWN_WORDS, _NEARBY, _PAGE = 1.0, 0.4, 0.5


class Judgement:
    """Of one page. A sitemap has no text, so its images stand on their own words."""

    def __init__(self, subject: Subject, text: str = "") -> None:
        self._subject = subject
        self._page = subject.read(text)
        self.relevance = round(self._page.relevance, 4)
        self.matches = subject.accepts(self._page)

    def of_images(self, images: Iterable[PageImage]) -> list[PageImage]:
        # Until the examples are learned nothing can be told, and the page is read again afterwards.
        return [] if self._subject.learning else [self.of_image(image) for image in images]

    def of_image(self, image: PageImage) -> PageImage:
        if image.refusal:
            return image
        subject = self._subject
        own = subject.read(" ".join([image.alt, image.caption, image.title, file_words(image.url)]))
        doubt = (1 - _OWN_WORDS * own.relevance) * (1 - _PAGE * self.relevance)
        if not (subject.keeps_all or self.matches or subject.accepts(own, self._page)):
            return PageImage(url=image.url, page=image.page, refusal=OFF_TOPIC, relevance=round(1 - doubt, 4))
        image.relevance = round(1 - doubt * (1 - _NEARBY * subject.similarity(image.nearby)), 4)
        return image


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
    before = previous.tail if previous is not None else parent.text if parent is not None else None
    return bool(_LETTER.search(f"{before or ''}{element.tail or ''}"))


MAX_KEYWORDS = 10
OPENING_LENGTH = 5000
_TITLE_WEIGHT = 5
_HEADING_WEIGHT = 2
_TERM, _IS_COMMON = (itemgetter(Word._fields.index(name)) for name in ("term", "common"))


def keywords(title: str, headings: str, text: str) -> list[str]:
    """The weightiest terms, each in the form that the page uses first. Only the text's opening counts."""
    found: list[Word] = []
    for place, weight in ((title, _TITLE_WEIGHT), (headings, _HEADING_WEIGHT), (text, 1)):
        found += list(filterfalse(_IS_COMMON, words(place[:OPENING_LENGTH]))) * weight
    terms = list(map(_TERM, found))
    weights = Counter(terms)
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    forms = (found[terms.index(term)].written for term in ranked if not term.isdigit())
    return list(islice((form for form in forms if len(form) > 1), MAX_KEYWORDS))
