"""What `forum` remembers of sites, in bounded room: how their URLs are built, and what their pages said."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from zlib import crc32

from shapecrawl_indexer.strategies.interface import Page

MOST_PLACES = 5000
MOST_PHRASES = 250_000
_MOST_CHOICES = 24
"""A place in a URL that takes more words than this holds names."""
_PIECE = re.compile(r"([/?&;])([^/?&;=]*=)?([^/?&;]*)")
_MOST_PIECES = 12
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d_]+")
# A letter of Chinese, Japanese or Thai stands for a word, as they have no spaces.
_TOKEN = re.compile(r"[\u0e01-\u0eff\u3041-\u9fff]|\w+")
_PHRASE = 4
_OPENING = 30_000
_DENSEST, _THINNEST = 4, 64
_BY_SIDE_PAGES = 1 << 31


def key_of(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


class Patterns:
    """Turns `/t/barn-owls-at-dusk/12?page=3` into `/t/*/0?page=0`, by the words that each place has held."""

    def __init__(self) -> None:
        self.choices: dict[int, list[int]] = {}

    def of(self, url: str, *, note: bool = False) -> str:
        host, _, rest = url.partition("//")[2].partition("/")
        pattern = host
        for number, (mark, name, value) in enumerate(_PIECE.findall(f"/{rest}")[:_MOST_PIECES]):
            pattern += mark + _NUMBER.sub("0", name)
            value = _NUMBER.sub("0", value)
            words = len(_WORD.findall(value))
            fixed = not words or (words <= 2 and self._is_fixed(pattern, value, first=not number, note=note))
            pattern += value if fixed else "*"
        return pattern

    def merge(self, choices: Iterable[tuple[int, list[int]]]) -> None:
        for place, theirs in choices:
            if len(theirs) > len(self.choices.get(place, ())):
                self.choices[place] = theirs
        self._forget()

    def _is_fixed(self, before: str, value: str, *, first: bool, note: bool) -> bool:
        place, word = key_of(before), key_of(value)
        known = self.choices.get(place, [])
        if note and word not in known and len(known) <= _MOST_CHOICES:
            self.choices[place] = known = [*known, word]
            self._forget()
        # A site's first folders stay apart, even if names lie beside them.
        return len(known) <= _MOST_CHOICES or (first and word in known)

    def _forget(self) -> None:
        if len(self.choices) > MOST_PLACES:
            fullest = sorted(self.choices.items(), key=lambda item: -len(item[1]))
            self.choices = dict(fullest[: MOST_PLACES // 2])


class Phrases:
    """A sample of the phrases that were read. It is thinned when it is full, and at last loses its oldest."""

    def __init__(self) -> None:
        self.one_in = _DENSEST
        self.read: dict[int, None] = {}

    def news(self, host: str, page: Page, *, main: bool) -> tuple[int, int, bool]:
        """About how many words the page has, how many of them are new, and whether its title is.

        A `main` page is held against main pages only, so a print view cannot make its thread look a copy.
        """
        salt = key_of(host)
        keys = (crc32(phrase.encode(errors="replace"), salt) for phrase in _phrases(page))
        sample = [key for key in keys if key % self.one_in == 0]
        words, new = len(sample) * self.one_in, sum(self._meet(key, main) for key in sample) * self.one_in
        titled = self._meet(key_of(f"{host} {page.title}") // _THINNEST * _THINNEST, main)
        self._forget()
        return words, new, titled

    def merge(self, one_in: int, read: Sequence[int]) -> None:
        """Ours are kept before theirs."""
        room = MOST_PHRASES - len(self.read)
        self.one_in = max(self.one_in, one_in)
        self.read = dict.fromkeys([*islice((key for key in read if key not in self.read), room), *self.read])

    def _meet(self, key: int, main: bool) -> bool:
        key &= ~_BY_SIDE_PAGES
        if key in self.read or (not main and key | _BY_SIDE_PAGES in self.read):
            return False
        self.read[key if main else key | _BY_SIDE_PAGES] = None
        return True

    def _forget(self) -> None:
        if len(self.read) > MOST_PHRASES:
            self.one_in = min(2 * self.one_in, _THINNEST)
            kept = [key for key in self.read if key % self.one_in == 0]
            self.read = dict.fromkeys(kept[-MOST_PHRASES * 3 // 4 :])


def _phrases(page: Page) -> Iterator[str]:
    """Without anchors, which only change places when a list is sorted, and without counters and clocks."""
    words, run, at = tokens(page.text[:_OPENING]), list[str](), 0
    anchors = {tuple(tokens(anchor)) for anchor in page.anchors.values()} - {()}
    lengths: dict[str, list[int]] = {}
    for anchor in sorted(anchors, key=len, reverse=True):
        if len(anchor) not in lengths.setdefault(anchor[0], []):
            lengths[anchor[0]].append(len(anchor))
    while at < len(words):
        linked = next((n for n in lengths.get(words[at], ()) if tuple(words[at : at + n]) in anchors), 0)
        if linked or words[at].isdigit():
            run = []
        else:
            run = [*run[1 - _PHRASE :], words[at]]
            if len(run) == _PHRASE:
                yield " ".join(run)
        at += linked or 1
