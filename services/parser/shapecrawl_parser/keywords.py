"""The words that a page is about, by frequency and place."""

from collections import Counter

from shapecrawl_runtime.words import Word, count_words

MAX_KEYWORDS = 10
OPENING_LENGTH = 5000
_TITLE_WEIGHT = 5
_HEADING_WEIGHT = 2


def keywords(title: str, headings: str, text: str) -> list[str]:
    """The weightiest terms, each in the form that the page uses first. Only the text's opening counts."""
    weights: Counter[str] = Counter()
    forms: dict[str, str] = {}
    for place, weight in ((title, _TITLE_WEIGHT), (headings, _HEADING_WEIGHT), (text, 1)):
        for word, count in count_words(place[:OPENING_LENGTH]).items():
            if _is_telling(word):
                weights[word.term] = weights.get(word.term, 0) + weight * count
                forms.setdefault(word.term, word.written)
    return [forms[term] for term, _ in weights.most_common(MAX_KEYWORDS)]


def _is_telling(word: Word) -> bool:
    return not word.common and len(word.written) > 1 and not word.written.isdigit()
