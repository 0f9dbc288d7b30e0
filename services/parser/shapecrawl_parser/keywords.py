"""The words that a page is about, by frequency and place."""

from collections import Counter

from shapecrawl_runtime.words import words

MAX_KEYWORDS = 10
OPENING_LENGTH = 5000
_TITLE_WEIGHT = 5
_HEADING_WEIGHT = 2


def keywords(title: str, headings: str, text: str) -> list[str]:
    """The weightiest terms, each in the form that the page uses first. Only the text's opening counts."""
    weights: Counter[str] = Counter()
    forms: dict[str, str] = {}
    for place, weight in ((title, _TITLE_WEIGHT), (headings, _HEADING_WEIGHT), (text, 1)):
        for (term, written, common), count in Counter(words(place[:OPENING_LENGTH])).items():
            if not common and len(written) > 1 and not written.isdigit():
                weights[term] = weights.get(term, 0) + weight * count
                forms.setdefault(term, written)
    return [forms[term] for term, _ in weights.most_common(MAX_KEYWORDS)]
