"""Text as terms, in any script, and how like a topic it is.

A word's script chooses its stemmer, so a topic and a page agree without knowing each other's language.
Latin letters are taken for English, unless a topic is told the language of the page that it is held against.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain
from typing import NamedTuple, TypeVar

import Stemmer

T = TypeVar("T")

MAX_WORD_LENGTH = 64
_REMEMBERED_CHUNKS = 2**16

# Python's \w leaves out the marks that Indic and other scripts spell their vowels with.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x1E00)) if unicodedata.category(mark)[0] == "M")
_IDEOGRAPHS = "\u3005\u3400-\u9fff\U00020000-\U000323af"
# Thai, Lao, Myanmar, Khmer and kana. Korean has spaces, but joins particles to its nouns.
_SYLLABLES = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\uac00-\ud7a3"
_LETTER = rf"[^\W_{_IDEOGRAPHS}{_SYLLABLES}]"
_RUN = re.compile(rf"([{_IDEOGRAPHS}{_SYLLABLES}]+)|({_LETTER}(?:{_LETTER}|[{_MARKS}])*)")
_ASCII_RUN = re.compile("[a-z0-9]+")
_STANDS_ALONE = re.compile(f"[{_IDEOGRAPHS}\uac00-\ud7a3]")
# Hiragana spells Japanese particles and endings, and these ideographs join Chinese words.
_JOINERS = re.compile("[\u3041-\u3096]+|(?<=.)[的和与與](?=.)")
_INVISIBLE = re.compile("[\u00ad\u0640\u200c\u200d\u2060]")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|t|ll|re|ve|d|m)\b")
# Latin, Greek and Cyrillic accents, and the optional vowel points of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_LANGUAGE_OF_SCRIPT = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}
# Stems that a stemmer leaves apart: кошек and кошка, музея and музей, Autos and Auto, peces and pez.
_ALTERNATIONS = {
    "russian": (("(?<=...)[ео](?=[кц]$)", ""), ("(?<=...)(?:е|ьм)$", "")),
    "german": (("(?<=..[aioy])s$", ""),),
    "spanish": (("z$", "c"),),
    "french": (("(?<=...)ail$", "al"),),
}
# Folded. Words that mean something in English, such as the German "die", are left out.
_COMMON = """
    about after all also an and any are as at be because been before being between both but by can could did
    do does doesn don each for from had has have he her here him his how if in into is isn it its just may me
    more most must my no not of on only or other our out over same she should so some such than that the their
    them then there these they this those to too up us very was we were what when where which while who why
    will with would you your
    au aux avec ce dans de des du elle en est et il la le les ne pas que qui se sont sur un une
    auf aus das dem der ein eine einer es fur im ist mit nicht oder sich sind und von zu
    al che da del della di el em het las lo los nao para por uma una
    во да для до же за из или как на не но он от по то что это
    απο για δεν ειναι και με να οι σε στη στην στο τα τη την τησ το τον του των
"""
_COMMON_WORDS = frozenset(_COMMON.split())


class Word(NamedTuple):
    term: str
    """Folded and stemmed."""
    written: str
    """As in the text, in lower case."""
    common: bool
    """It says nothing of the subject, like "the"."""


def fold(text: str) -> str:
    """Without case and accents."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def words(text: str) -> list[Word]:
    return list(chain.from_iterable(map(_WORDS_IN.__getitem__, text.split())))


def terms(text: str) -> list[str]:
    """The text's terms in order, without the common words."""
    return list(chain.from_iterable(map(_TERMS_IN.__getitem__, text.split())))


class Topic:
    """Words to compare texts in one language with. Common words count only if the topic has no others."""

    def __init__(self, text: str, language: str = "english") -> None:
        self._terms_of = partial(_terms_by, language) if terms(text) else _all_terms
        self._vector = Counter(self._terms_of(text))
        self._length = math.hypot(*self._vector.values())
        self._words = list(dict.fromkeys(self._whole_words(text)))
        self.size = len(self._words)

    def similarity(self, text: str) -> float:
        """The cosine of the two vectors of term counts, from 0 to 1."""
        return self.compare(text)[0]

    def compare(self, text: str) -> tuple[float, frozenset[int]]:
        """The similarity, and which of the topic's words the text has. Part of a word is no match."""
        found = self._terms_of(text)
        if self._vector.keys().isdisjoint(found):
            return 0.0, frozenset()
        vector = Counter(found)
        named = frozenset(number for number, word in enumerate(self._words) if word <= vector.keys())
        shared = sum(count * vector.get(term, 0) for term, count in self._vector.items()) if named else 0
        return min(1.0, shared / (self._length * math.hypot(*vector.values()))), named

    def _whole_words(self, text: str) -> Iterator[frozenset[str]]:
        """Each as its terms: one, or in a script without spaces all its pieces."""
        rest = set(self._vector)
        for run, _ in _RUN.findall(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))):
            rest.difference_update(_pieces(run))
            parts = [frozenset(self._vector.keys() & _pieces(part)) for part in _JOINERS.split(run)]
            yield from filter(None, parts if any(parts) else [frozenset(_pieces(run))])
        yield from (frozenset([term]) for term in sorted(rest))


class _ChunkCache(dict[str, tuple[T, ...]]):
    """What stands between two spaces, taken apart once. A hit runs no Python code."""

    def __init__(self, take_apart: Callable[[str], tuple[T, ...]]) -> None:
        self._take_apart = take_apart

    def __missing__(self, chunk: str) -> tuple[T, ...]:
        pieces = self._take_apart(chunk)
        # In Chinese a chunk is a whole paragraph, which will not come again.
        if len(chunk) <= 48 and len(pieces) <= 8:
            if len(self) >= _REMEMBERED_CHUNKS:
                self.clear()
            self[chunk] = pieces
        return pieces


def _all_terms(text: str) -> list[str]:
    return [word.term for word in words(text)]


def _split(chunk: str) -> tuple[Word, ...]:
    if chunk.isascii() and "'" not in chunk:
        return tuple(_word(run) for run in _ASCII_RUN.findall(chunk.lower()) if len(run) <= MAX_WORD_LENGTH)
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", chunk).replace("™", " ")).lower()
    found: list[Word] = []
    for unspaced, spaced in _RUN.findall(_CONTRACTION.sub("", plain)):
        if unspaced:
            found.extend(Word(piece, piece, False) for piece in _pieces(unspaced))
        elif len(spaced) <= MAX_WORD_LENGTH:
            found.append(_word(spaced))
    return tuple(found)


_WORDS_IN = _ChunkCache(_split)
_TERMS_IN = _ChunkCache(lambda chunk: tuple(word.term for word in _split(chunk) if not word.common))


def _pieces(run: str) -> Iterator[str]:
    """Pairs of characters stand in for the words of scripts that do not mark where words end."""
    for position, character in enumerate(run):
        if len(run) == 1 or _STANDS_ALONE.match(character):
            yield character
        if position + 1 < len(run):
            yield run[position : position + 2]


@lru_cache(maxsize=4)
def _terms_in(language: str) -> _ChunkCache[str]:
    return _ChunkCache(
        lambda chunk: tuple(_term(word, language) for word in _split(chunk) if not word.common)
    )


def _terms_by(language: str, text: str) -> list[str]:
    return list(chain.from_iterable(map(_terms_in(language).__getitem__, text.split())))


def _term(word: Word, language: str) -> str:
    term = word.term
    if not term.isascii():
        language = "russian"
    elif language != "english":
        # Folded first, so that a topic typed without its accents agrees with the page.
        term = _stemmer(language).stemWord(fold(word.written)) or term
    for ending, replacement in _ALTERNATIONS.get(language, ()):
        term = re.sub(ending, replacement, term)
    return term


@lru_cache(maxsize=_REMEMBERED_CHUNKS)
def _word(written: str) -> Word:
    folded = written if written.isascii() else fold(written)
    if folded in _COMMON_WORDS or (len(folded) == 1 and folded < "\u0530"):
        return Word(folded, written, True)
    language = _LANGUAGE_OF_SCRIPT.get(unicodedata.name(written[0], "").partition(" ")[0])
    if language is None:
        return Word(folded, written, False)
    if language == "russian":
        # Its stemmer knows endings by their й, which folding turns into и.
        return Word(fold(_stemmer(language).stemWord(written.replace("\u0301", ""))), written, False)
    return Word(_stemmer(language).stemWord(folded) or folded, written, False)


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
