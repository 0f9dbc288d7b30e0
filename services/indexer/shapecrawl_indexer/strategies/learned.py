"""A strategy that learns during the crawl which links lead to wanted images.

A link is worth the new, wanted images on its page, and a share of the best new link there. So worth flows
back over several hops, while each lesson needs only one page, and is learned where that page arrives.
The estimate is shark-search's score plus a weight for each feature of the link. A weight is a normal
distribution, and the spread for the link's host and folder is added, so that unknown places get tried.
Verdicts on pictures come after their pages' lessons, so they are counted apart, and their promise is added.
"""

import heapq
import json
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

from shapecrawl_indexer.strategies.classic import Shark
from shapecrawl_indexer.strategies.interface import Lead, Learner, Page
from shapecrawl_indexer.strategies.verdicts import Verdicts
from shapecrawl_web.terms import terms
from shapecrawl_web.urls import host_of

MOST_FEATURES = 50_000
_PRIOR = 4.0
_ONWARD = 0.6
_CURIOSITY = 0.3
_BY_SIGHT = 4.0
_JUDGED = "judged "
_NOISE = 0.3
_UNKNOWN = (0.0, 0.03)
"""A weight's mean and variance before any evidence."""
_LEAST_VARIANCE = 0.001
"""Keeps weights moving, since a good part of the web gets used up."""
_WORDS = 4
_LONGEST_FEATURE = 80
_NUMBER = re.compile(r"\d+")
_SEPARATOR = re.compile(r"[\W\d_]+")


class Learned(Shark, Learner):
    def __init__(self) -> None:
        self._weights: dict[str, tuple[float, float]] = {}
        self._verdicts = Verdicts()

    def priority(self, lead: Lead) -> float:
        features = _features(lead)
        # Of its place alone, or a wordy link would always go before a plain one to the table of contents.
        doubt = sum(self._weights.get(place, _UNKNOWN)[1] for place in features[:2])
        promise = _BY_SIGHT * self._verdicts.promise(lead)
        return self._estimate(lead, features)[0] + promise + _CURIOSITY * math.sqrt(doubt)

    def learn(self, page: Page, onward: Sequence[Lead]) -> None:
        if page.unjudged:
            # A miss in advance, or the crawl would use up a folder before the first verdict on it came.
            self._verdicts.note(page.lead.url, wanted=False)
        ahead = max((self._estimate(lead, _features(lead))[0] for lead in onward), default=0)
        # Relevance counts too, for crawls that take no images.
        reward = math.log1p(sum(page.images) + page.relevance)
        features = _features(page.lead)
        worth, variance = self._estimate(page.lead, features)
        surprise = reward + _ONWARD * max(ahead, 0) - worth
        for feature in features:
            mean, own = self._weights.get(feature, _UNKNOWN)
            gain = own / (variance + _NOISE)
            self._weights[feature] = mean + gain * surprise, max(own * (1 - gain), _LEAST_VARIANCE)
        self._forget()

    def judged(self, lead: Lead, wanted: bool) -> None:
        self._verdicts.note(lead.url, wanted=wanted)

    def save(self) -> bytes:
        pairs = self._weights | {_JUDGED + place: pair for place, pair in self._verdicts.places.items()}
        rounded = {name: (round(one, 5), round(other, 5)) for name, (one, other) in pairs.items()}
        return json.dumps(rounded, ensure_ascii=False, separators=(",", ":")).encode()

    def merge(self, saved: bytes) -> None:
        """Each side counts as far as it is sure. Certainty is not added up, as they share their evidence."""
        pairs = json.loads(saved)
        judged = [name for name in pairs if name.startswith(_JUDGED)]
        self._verdicts.merge({name.removeprefix(_JUDGED): pairs.pop(name) for name in judged})
        for feature, (theirs, their_variance) in pairs.items():
            mean, own = self._weights.get(feature, (theirs, their_variance))
            self._weights[feature] = (
                mean + (theirs - mean) * own / (own + their_variance),
                min(own, their_variance),
            )
        self._forget()

    def _estimate(self, lead: Lead, features: Sequence[str]) -> tuple[float, float]:
        worth, variance, weights = _PRIOR * super().priority(lead), 0.0, self._weights
        for feature in features:
            mean, own = weights.get(feature, _UNKNOWN)
            worth += mean
            variance += own
        return worth, variance

    def _forget(self) -> None:
        if len(self._weights) > MOST_FEATURES:
            kept = heapq.nlargest(MOST_FEATURES * 3 // 4, self._weights.items(), lambda item: abs(item[1][0]))
            self._weights = dict(kept)


def _features(lead: Lead) -> list[str]:
    """The first two are its place."""
    host, section, words = _of_url(lead.url)
    source = _of_url(lead.source)[0]
    way = "listed" if lead.listed is not None else "within" if host == source else "across"
    anchor, images = _grade(lead.anchor), min(lead.images.bit_length(), 4)
    return [
        host,
        section,
        f"from {source} {way}",
        f"anchor {anchor} {way}",
        f"around {_grade(lead.context)} {_grade(lead.relevance)} {way}",
        f"images {images} {way}",
        f"detour {min(lead.detour, 4)} {way}",
        *words,
        *_of_anchor(lead.text),
    ]


def _grade(similarity: float) -> int:
    return math.ceil(4 * math.sqrt(max(similarity, 0)))


@lru_cache(maxsize=2**14)
def _of_url(url: str) -> tuple[str, str, tuple[str, ...]]:
    """Its host, its folder with the numbers left out, and the words of its path."""
    host, path = host_of(url)[-_LONGEST_FEATURE:], "/".join(url.split("/", 3)[3:])
    folder = _NUMBER.sub("0", path.partition("?")[0].rpartition("/")[0])
    words = _named("path", _SEPARATOR.sub(" ", unquote(path[:200])))
    return f"host {host}", _short(f"in {host}/{folder}"), words


@lru_cache(maxsize=2**14)
def _of_anchor(text: str) -> tuple[str, ...]:
    return _named("word", text)


def _named(kind: str, text: str) -> tuple[str, ...]:
    return tuple(_short(f"{kind} {term}") for term in dict.fromkeys(terms(text)))[:_WORDS]


def _short(feature: str) -> str:
    return feature.encode(errors="ignore")[:_LONGEST_FEATURE].decode(errors="ignore")
