"""A strategy for boards and galleries, after iRobot (Cai et al. 2008) and FoCUS (Jiang et al. 2012).

Links are sorted into kinds, by the pattern of the URL and the form of the anchor. Titles and pictures lead to
lists and items, and numbers to their next pages, so these are tried first. Then the pages decide. A kind
keeps its place while its pages bring new text, new images or new links of a kind that does. On a site with
items and next pages, a kind whose sample has brought nothing is passed over. No word has a meaning here.
"""

import heapq
import json
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from shapecrawl_indexer.strategies.interface import Lead, Learner, Page
from shapecrawl_indexer.strategies.site_memory import Patterns, Phrases, key_of, tokens
from shapecrawl_runtime.cache import BoundedCache

MOST_TALLIES = 20_000
SAMPLE = 12
"""Pages in a row that must bring nothing, and two more for each page of the kind that ever brought news."""
_FORMS = {"title": 1.0, "number": 0.9, "listed": 0.9, "picture": 0.85, "name": 0.8}
"""Their first priorities."""
_OTHER_FORMS = 0.6
_LABEL = 3
"""An anchor that so many URLs have is a label, such as Print."""
_NEXT_PAGES = 3
"""So many with news, and a sample of items with news, make a site a board."""
_ENOUGH = 0.25
"""Of the new words on the site's usual page. A profile or a form has fewer."""
_OWN_SHARE = 1 / 3
"""Of a page behind a label. Another view of old text has a few new words too, at the seams."""
_GOOD, _FAIR = 0.6, 0.3
_MEMORY = 50
_DIGITS = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(r"\W?[a-z]{0,20}[\W_]?(?:[2-9]|\d\d+)/?")


@dataclass(slots=True)
class _Tally:
    """Of a kind, or of all kinds with one pattern."""

    tried: int = 0
    fruitful: int = 0
    barren: int = 0
    """In a row."""
    mean: float = 1
    """Of the latest gains, which run from 0 to 1."""

    def add(self, gain: float) -> None:
        self.tried += 1
        self.mean += (gain - self.mean) / min(self.tried + 2, _MEMORY)

    @property
    def is_spent(self) -> bool:
        return self.barren >= SAMPLE + 2 * self.fruitful


class Forum(Learner):
    def __init__(self) -> None:
        self._patterns = Patterns()
        self._phrases = Phrases()
        self._anchors: BoundedCache[int, int] = BoundedCache(100_000)
        self._labels: dict[int, None] = {}
        # A host has three too: they count its items and next pages, and average its pages' new words.
        self._tallies: dict[int, _Tally] = {}

    def priority(self, lead: Lead) -> float:
        pattern, form = self._kind(lead)
        own, whole = self._tally(pattern, form), self._tally(pattern)
        mean = own.mean if own.tried or form in _FORMS else whole.mean
        # In steps, since each change means writing to all the rows of the kind.
        step = 1 if mean >= _GOOD else 0.5 if mean >= _FAIR else 0.2
        first = _FORMS.get(form) or (_FORMS["picture"] if _turns_the_page(lead) else _OTHER_FORMS)
        return first * step * (1 + lead.anchor)

    def passes_over(self, lead: Lead) -> str:
        if lead.listed is not None or not self._is_board(_host(lead)):
            return ""
        pattern, form = self._kind(lead)
        own, whole = self._tally(pattern, form), self._tally(pattern)
        if own.is_spent:
            return f"the last {own.barren} pages like {pattern} that such a link led to had nothing new"
        if whole.is_spent and not own.fruitful:
            return f"the last {whole.barren} pages like {pattern} had nothing new"
        return ""

    def learn(self, page: Page, onward: Sequence[Lead]) -> None:
        for lead in onward:
            self._note(lead)
        pattern, form = self._kind(page.lead)
        site = self._tally(host := _host(page.lead), "site", keep=True)
        length, words, titled = self._phrases.news(host, page, main=form in _FORMS)
        ahead = [
            (other, self._tally(other, its_form))
            for other, its_form in {self._kind(lead) for lead in onward if _host(lead) == host}
        ]
        lists = any(other != pattern and one.fruitful and one.mean >= _GOOD for other, one in ahead)
        enough = max(_ENOUGH * site.mean, 0 if form in _FORMS else _OWN_SHARE * length, 1)
        gain = 1 if page.images or lists else min(1, words / enough) ** 2
        # An item may be short, and what lies behind a page is not known until that has been tried.
        hopeful = (form == "title" and (titled or words > 0)) or any(
            other != pattern and not self._tally(other).tried for other, _ in ahead
        )
        if gain == 1:
            site.add(words)
            if form in ("title", "picture"):
                self._tally(host, "items", keep=True).add(1)
            elif form == "number" or _turns_the_page(page.lead):
                self._tally(host, "next pages", keep=True).add(1)
        for tally in (self._tally(pattern, form, keep=True), self._tally(pattern, keep=True)):
            tally.add(gain)
            tally.fruitful += gain == 1
            tally.barren = 0 if gain == 1 else tally.barren + (not hopeful)
        self._forget()

    def missed(self, lead: Lead, onward: Sequence[Lead]) -> None:
        self.learn(Page(lead), onward)

    def save(self) -> bytes:
        tallies = [(key, x.tried, x.fruitful, x.barren, x.mean) for key, x in self._tallies.items()]
        head = [tallies, list(self._patterns.choices.items()), list(self._labels), self._phrases.one_in]
        return json.dumps(head).encode() + b"\n" + array("I", self._phrases.read).tobytes()

    def merge(self, saved: bytes) -> None:
        """A host has one indexer at a time, so the tally with more pages is the later one."""
        head, _, phrases = saved.partition(b"\n")
        tallies, choices, labels, one_in = json.loads(head)
        for key, *fields in tallies:
            if (theirs := _Tally(*fields)).tried > self._tallies.get(key, _Tally()).tried:
                self._tallies[key] = theirs
        self._patterns.merge(choices)
        self._labels = dict.fromkeys(labels) | self._labels
        self._phrases.merge(one_in, array("I", phrases))
        self._forget()

    def _is_board(self, host: str) -> bool:
        items, turns = self._tally(host, "items"), self._tally(host, "next pages")
        return items.tried >= SAMPLE and turns.tried >= _NEXT_PAGES

    def _note(self, lead: Lead) -> None:
        self._patterns.of(lead.url, note=True)
        key = key_of(f"{_host(lead)} {lead.text}")
        self._anchors.put(key, uses := (self._anchors.get(key) or 0) + 1)
        if uses >= _LABEL:
            self._labels.pop(key, None)
            self._labels[key] = None

    def _kind(self, lead: Lead) -> tuple[str, str]:
        words = tokens(lead.text)
        if lead.listed is not None:
            form = "listed"
        elif not lead.text:
            form = "picture"
        elif 0 < len(words) <= 2 and words[0].isdigit() and lead.text.startswith(words[0]):
            form = "number"
        elif key_of(f"{_host(lead)} {lead.text}") in self._labels:
            form = f"label {lead.text}" if len(words) <= 2 else "long label"
        elif 2 * len(_DIGITS.findall(lead.text)) > len(words) or not words:
            form = "figures"  # Such as a date, or the number of a post.
        else:
            form = "title" if len(words) > 1 else "name"
        return self._patterns.of(lead.url), form

    def _tally(self, pattern: str, form: str = "", *, keep: bool = False) -> _Tally:
        key = key_of(f"{pattern} {form}")
        return self._tallies.setdefault(key, _Tally()) if keep else self._tallies.get(key) or _Tally()

    def _forget(self) -> None:
        if len(self._tallies) > MOST_TALLIES:
            self._tallies = dict(
                heapq.nlargest(MOST_TALLIES // 2, self._tallies.items(), lambda x: x[1].tried)
            )
        if len(self._labels) > MOST_TALLIES:
            self._labels = dict.fromkeys(list(self._labels)[-MOST_TALLIES // 2 :])


def _turns_the_page(lead: Lead) -> bool:
    """Whether the URL is its source's with another number, or with one added, whatever the anchor says."""
    url, source = _DIGITS.sub("0", lead.url), _DIGITS.sub("0", lead.source)
    added = lead.url.startswith(lead.source) and _PAGE_NUMBER.fullmatch(lead.url, len(lead.source))
    return url == source or bool(added)


def _host(lead: Lead) -> str:
    return lead.url.partition("//")[2].partition("/")[0]
