"""Context graphs (Diligenti et al. 2000): the links of the pages that seem nearest to a target go first.

The paper asks a search engine for the links into its targets. Here they are the crawl's own: when a page
pays, the pages that link to it join layer 1, those that link to them layer 2, and so on. For each layer a
naive Bayes classifier tells, from a page's most telling words, whether a target is at most that far.
"""

import heapq
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

from shapecrawl_indexer.strategies.interface import Lead, Learner, Page
from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_web.terms import terms

MOST_WORDS = 30_000
_REMEMBERED = 20_000
_LAYERS = 4
"""The targets, and the pages one, two and three hops before them."""
_WORDS_OF_A_PAGE = 20
_OPENING = 5000
_MOST_SOURCES = 4
_MOST_REPORTS = 1000
_SMOOTHING = 10
"""So many pages of the usual kind are added to each word's own."""
_ANCHOR = 0.25
_ANY = 0
"""Stands for a word that every page has."""


@dataclass(slots=True)
class _Node:
    words: tuple[int, ...]
    layer: int = _LAYERS


class ContextGraph(Learner):
    def __init__(self) -> None:
        # For each word, the pages with it that are within each layer, and last all pages with it.
        self._counts: dict[int, list[int]] = {_ANY: [0] * (_LAYERS + 1)}
        self._nodes: BoundedCache[int, _Node] = BoundedCache(_REMEMBERED)
        self._sources: BoundedCache[int, tuple[int, ...]] = BoundedCache(5 * _REMEMBERED)
        self._reports: dict[int, int] = {}
        """The layers of pages that we do not know, for the indexer that does."""
        self._nearness: dict[int, float] = {}
        self._has_images = False

    def priority(self, lead: Lead) -> float:
        source = _key(lead.source)
        nearness = self._nearness_of(source) if self._nodes.get(source) else lead.inherited
        # Relevance steers until the first targets are found.
        start = lead.relevance / (1 + self._counts[_ANY][0])
        return nearness + start + _ANCHOR * lead.anchor

    def bequest(self, page: Page, url: str) -> float:
        """For another indexer, and for when the page is forgotten."""
        self._node(page)
        return self._nearness_of(_key(page.lead.url))

    def learn(self, page: Page, onward: Sequence[Lead]) -> None:
        key = _key(page.lead.url)
        self._node(page)
        self._link(_key(page.lead.source), key)
        for url in page.anchors:
            self._link(key, _key(url))
        # A crawl that takes no images has only its relevant pages for targets.
        self._has_images |= bool(page.images)
        if page.images or (page.relevance and not self._has_images):
            self._place(key, 0)
        self._nearness.clear()

    def judged(self, lead: Lead, wanted: bool) -> None:
        if wanted:
            self._has_images = True
            self._place(_key(lead.url), 0)
            self._nearness.clear()

    def save(self) -> bytes:
        return json.dumps(
            [list(self._counts.items()), list(self._reports.items()), self._has_images]
        ).encode()

    def merge(self, saved: bytes) -> None:
        """The greater count stands, since both sides have counted on from what they last shared."""
        counts, reports, has_images = json.loads(saved)
        self._has_images |= has_images
        for word, theirs in counts:
            self._counts[word] = list(map(max, theirs, self._counts.get(word, theirs)))
        for key, layer in reports:
            if self._nodes.get(key):
                self._place(key, layer)
        self._forget()
        self._nearness.clear()

    def _node(self, page: Page) -> None:
        if self._nodes.get(key := _key(page.lead.url)):
            return
        pages = self._counts[_ANY][-1]
        found = Counter(map(_key, terms(f"{page.title} {page.text[:_OPENING]}")))
        rarity = {word: math.log((pages + 2) / (self._counts.get(word, [0])[-1] + 1)) for word in found}
        telling = heapq.nlargest(_WORDS_OF_A_PAGE, found, lambda word: found[word] * rarity[word])
        place = page.lead.url.partition("?")[0].rpartition("/")[0]
        marks = f"in {place}", f"relevance {math.ceil(4 * math.sqrt(page.relevance))}"
        self._nodes.put(key, node := _Node((*telling, *map(_key, marks))))
        self._count(node, [_LAYERS])
        self._forget()

    def _link(self, source: int, target: int) -> None:
        known = self._sources.get(target) or ()
        if source not in known and len(known) < _MOST_SOURCES:
            self._sources.put(target, (*known, source))

    def _place(self, key: int, layer: int) -> None:
        """Move a page in to this layer, and the pages before it to the next ones."""
        node = self._nodes.get(key)
        if node is None:
            self._reports[key] = min(layer, self._reports.pop(key, layer))
            if len(self._reports) > _MOST_REPORTS:
                del self._reports[next(iter(self._reports))]
        elif layer < node.layer:
            self._count(node, range(layer, node.layer))
            node.layer = layer
            for source in (self._sources.get(key) or ()) if layer + 1 < _LAYERS else ():
                self._place(source, layer + 1)

    def _count(self, node: _Node, layers: Sequence[int]) -> None:
        for word in (_ANY, *node.words):
            counts = self._counts.setdefault(word, [0] * _LAYERS + [int(_LAYERS not in layers)])
            for layer in layers:
                counts[layer] += 1

    def _nearness_of(self, key: int) -> float:
        """From 0 to 1. A layer counts half as much as the one within it."""
        if key not in self._nearness and (node := self._nodes.get(key)):
            if len(self._nearness) > _REMEMBERED:
                self._nearness.clear()
            known = [self._counts[word] for word in node.words if word in self._counts]
            self._nearness[key] = sum(self._chance(known, at) / 2 ** (at + 1) for at in range(_LAYERS))
        return self._nearness.get(key, 0)

    def _chance(self, words: Sequence[Sequence[int]], layer: int) -> float:
        usual = (self._counts[_ANY][layer] + 1) / (self._counts[_ANY][-1] + 10)
        prior = math.log(usual / (1 - usual))
        evidence = sum(
            math.log(
                (one[layer] + _SMOOTHING * usual) / (max(one[-1] - one[layer], 0) + _SMOOTHING * (1 - usual))
            )
            - prior
            for one in words
        )
        # Damped, since a page's words are far from independent.
        return (1 + math.tanh((prior + evidence / math.sqrt(len(words) or 1)) / 2)) / 2

    def _forget(self) -> None:
        if len(self._counts) > MOST_WORDS:
            self._counts = dict(heapq.nlargest(MOST_WORDS * 3 // 4, self._counts.items(), lambda x: x[1][-1]))


def _key(text: str) -> int:
    return crc32(text.encode(errors="replace"))
