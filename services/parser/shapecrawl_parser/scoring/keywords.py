"""The words that a page is about, by frequency and place."""

from collections import Counter
from itertools import filterfalse, islice
from operator import itemgetter

from shapecrawl_web.terms import Word, words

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
