"""What a crawl is about: its topic, what it learned from its examples, or both. No I/O."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from shapecrawl_schemas.crawls import Classifier, CrawlSettings
from shapecrawl_web.image_urls import file_path
from shapecrawl_web.terms import Topic, terms

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])")
_FILE_NAME = re.compile(r"\S+\.(?:jpe?g|png|gif|webp|avif|svg|tiff?|bmp|heic)\b", re.IGNORECASE)
# What pages call a picture when they have nothing to say of it.
_EMPTY_WORDS = frozenset(
    terms(
        "image img picture pic photo photograph figure fig illustration thumbnail thumb preview gallery "
        "slide untitled alt caption dsc screenshot click enlarge zoom view full size larger open "
        "bild abbildung foto imagen imagem immagine afbeelding figura "
        "фото изображение рисунок 图片 写真 画像 사진"
    )
)
# Of the threshold. A score below it is chance.
_FLOOR = 1 / 3


class Reading(NamedTuple):
    relevance: float
    named: frozenset[int]
    """Which of the topic's words the text has."""
    alike: bool
    """The classifier puts it with the examples."""


class Subject:
    def __init__(
        self,
        settings: CrawlSettings,
        classifier: Classifier | None = None,
        language: str = "english",
        *,
        sees: bool = False,
    ) -> None:
        self.sees = sees
        """The images that their own words do not keep are judged by what they show."""
        self._topic = Topic(settings.topic, language) if settings.topic.strip() else None
        self._classifier = classifier if settings.like and classifier and classifier.weights else None
        self._needs_all = settings.match == "all"
        self.needs_sight = self._needs_all and bool(settings.like_images)
        self.keeps_all = settings.match == "off"
        self.learning = settings.awaits_examples(classifier)

    def similarity(self, text: str) -> float:
        return self.read(text).relevance

    def read(self, text: str) -> Reading:
        similarity, named = self._topic.compare(text) if self._topic else (0.0, frozenset[int]())
        if self._classifier is None:
            return Reading(similarity, named, False)
        likeness = likeness_of(term_vector(text), self._classifier)
        return Reading(1 - (1 - similarity) * (1 - likeness), named, likeness >= 0.5)

    def accepts(self, *readings: Reading) -> bool:
        """Whether these texts, taken together, pass `--match`. With `off` they are judged as for `any`."""
        named = frozenset[int]().union(*(reading.named for reading in readings))
        alike = any(reading.alike for reading in readings)
        if not self._needs_all or not (self._topic or self._classifier):
            return alike or bool(named)
        has_words = self._topic is None or len(named) == self._topic.size > 0
        return has_words and (alike or self._classifier is None) and not self.learning


def term_vector(text: str) -> dict[str, float]:
    """Of length 1. Repeating a word counts for less and less, and numbers do not count."""
    damped = {term: 1 + math.log(n) for term, n in Counter(terms(text)).items() if not term.isdigit()}
    length = math.hypot(*damped.values())
    return {term: value / length for term, value in damped.items()}


def score_of(vector: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum(vector[term] * weights[term] for term in sorted(vector.keys() & weights.keys()))


def likeness_of(vector: Mapping[str, float], classifier: Classifier) -> float:
    """From 0 to 1, and a half at the classifier's threshold."""
    above = max(0.0, (score_of(vector, classifier.weights) / classifier.threshold - _FLOOR) / (1 - _FLOOR))
    return above / (1 + above)


def says_something(caption: str) -> bool:
    """`Photo 3` and `IMG_0412.jpg` do not."""
    said = set(terms(_FILE_NAME.sub(" ", caption).replace("_", " "))) - _EMPTY_WORDS
    return any(not any(map(str.isdigit, term)) and (len(term) > 1 or not term.isascii()) for term in said)


def file_words(url: str) -> str:
    """`/img/BarnOwl_02.jpg` gives `Barn Owl_ 02`."""
    name = file_path(url).rpartition("/")[2]
    return _CAMEL_HUMP.sub(" ", name.rpartition(".")[0] or name)
