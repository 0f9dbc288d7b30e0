"""Checking a crawl that a request asks for, with a sentence for each field at fault. No I/O."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable
from typing import Annotated, Any

from pydantic import Field, SkipValidation, ValidationError

from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlConfig, CrawlSettings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.api.errors import faults_by_field
from shapecrawl_search.api.routing import Asked
from shapecrawl_search.model.query import typed_filters
from shapecrawl_vision.detectors.registry import typed_detectors
from shapecrawl_web.terms import words
from shapecrawl_web.urls import host_of, seed_url

MOST_SEEDS = 10_000
_LARGEST_NUMBER = 10**18

# Checked by `Form`, so that one answer names all faults.
GivenSettings = Annotated[CrawlSettings, SkipValidation]


class NewCrawl(Asked):
    name: str = Field(default="", max_length=1000)
    """By default it is named after its first seed."""
    seeds: list[str] = Field(default=[], max_length=MOST_SEEDS)
    settings: GivenSettings | None = None


class Amendment(Asked):
    settings: GivenSettings
    """Only those that change."""


class Form:
    def __init__(self, least_delay: float, strategy_named: Callable[[str], str]) -> None:
        self.faults: dict[str, str] = {}
        self._least_delay = least_delay
        self._tidiers: dict[str, Callable[[Any], Any]] = {
            "strategy": lambda typed: typed and strategy_named(typed),
            "like": _urls,
            "detectors": typed_detectors,
            "formats": lambda typed: sorted({_format(word) for word in typed if word.strip()}),
        }

    def defaults(self) -> CrawlSettings:
        return CrawlSettings(delay=max(CrawlSettings().delay, self._least_delay))

    def seeds(self, typed: Iterable[str]) -> list[str]:
        try:
            return _urls(typed)
        except ShapecrawlError as error:
            self.faults["seeds"] = str(error)
            return []

    def name(self, typed: str, first_url: str, taken: Collection[str]) -> str:
        if not (name := typed.strip()):
            stem = re.sub(r"[^\w.-]", "", host_of(first_url))[:50].strip("._-") or "crawl"
            numbered = (f"{stem}-{number}" for number in itertools.count(2))
            return next(name for name in itertools.chain([stem], numbered) if name not in taken)
        try:
            CrawlConfig(name=name)
        except ValidationError:
            self.faults["name"] = (
                "A name has up to 64 letters, digits, underscores, dots and hyphens, with no spaces, "
                "and does not start with a dot or hyphen."
            )
        if name == ALL_CRAWLS:
            self.faults["name"] = "This name is reserved. Choose another."
        return name

    def settings(self, given: object, over: CrawlSettings) -> CrawlSettings:
        if not isinstance(given, dict):
            self.faults["settings"] = "Give an object."
            return over
        unknown = itertools.islice(sorted(given.keys() - CrawlSettings.model_fields.keys()), 20)
        self.faults |= {name[:100]: "A crawl has no such setting." for name in unknown}
        try:
            settings = CrawlSettings.model_validate(over.model_dump() | given)
        except ValidationError as error:
            self.faults |= (faults := faults_by_field(error.errors()))
            sound = {name: value for name, value in given.items() if name not in faults}
            settings = CrawlSettings.model_validate(over.model_dump() | sound)
        for name in self._tidiers.keys() & given.keys():
            try:
                setattr(settings, name, self._tidiers[name](getattr(settings, name)))
            except ShapecrawlError as error:
                self.faults[name] = str(error)
        self.faults = self._conflicts(settings) | self.faults
        return settings

    def _conflicts(self, settings: CrawlSettings) -> dict[str, str]:
        faults = {
            name: "The number is too large."
            for name, value in settings
            if isinstance(value, int) and value > _LARGEST_NUMBER
        }
        if settings.delay < self._least_delay:
            faults["delay"] = (
                f"The least delay here is {self._least_delay:g} s. "
                "Whoever runs this server sets it with SHAPECRAWL_LEAST_DELAY."
            )
        if settings.topic.strip() and not words(settings.topic):
            faults["topic"] = "It has no word to look for, so no page would match."
        if settings.max_size is not None and settings.max_size < settings.min_size:
            faults["max_size"] = f"It is below the least size, {settings.min_size}, so no image fits."
        if settings.max_revisit is not None and settings.max_revisit < settings.min_revisit:
            faults["max_revisit"] = f"It is below the least time between visits, {settings.min_revisit:g} s."
        return faults


def _urls(typed: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(seed_url(url) for url in typed if url.strip()))


def _format(typed: str) -> str:
    return typed_filters(None, None, typed, None, None).format or typed
