"""The forms of a crawl, and what the API adds to the checks that it shares with the command. No I/O."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable
from typing import Annotated

from pydantic import Field, SkipValidation

from shapecrawl_control.validation import NEEDS_MODELS, Faults, SettingsValidator, name_fault, typed_urls
from shapecrawl_runtime.chromium import find_chromium
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.base import Binary, Sha256
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Point
from shapecrawl_schemas.sight import MOST_EXAMPLE_IMAGES
from shapecrawl_search.api.errors import faults_by_field
from shapecrawl_search.api.routing import Asked
from shapecrawl_search.model.query import MOST_POINTS
from shapecrawl_web.urls import host_of

MOST_SEEDS = 10_000
_LABELS = {"min_size": "the least size,", "min_revisit": "the least time between visits,"}

# Checked by `Form`, so that one answer names all faults.
GivenSettings = Annotated[CrawlSettings, SkipValidation]


class GivenExample(Asked):
    """One of `like`, `image`, `strokes` and `polygon`, as in a search."""

    name: str = Field(default="", max_length=200)
    like: Sha256 | None = None
    image: Binary | None = Field(default=None, repr=False)
    strokes: list[list[Point]] | None = Field(default=None, max_length=MOST_POINTS)
    polygon: list[Point] | None = Field(default=None, max_length=MOST_POINTS)
    sketch: bool = False


Examples = Annotated[
    list[GivenExample] | None,
    Field(
        max_length=MOST_EXAMPLE_IMAGES,
        description="Pictures or sketches like those that are wanted. They become `like_images`.",
    ),
]


class NewCrawl(Asked):
    name: str = Field(default="", max_length=1000)
    """By default it is named after its first seed."""
    seeds: list[str] = Field(default=[], max_length=MOST_SEEDS)
    settings: GivenSettings | None = None
    examples: Examples = None


class Amendment(Asked):
    settings: GivenSettings | None = None
    """Only those that change."""
    examples: Examples = None
    seeds: list[str] = Field(default=[], max_length=MOST_SEEDS)
    """They are added. One that has failed is tried again."""


class Form:
    def __init__(self, settings: Settings, strategy_named: Callable[[str], str]) -> None:
        self.faults: Faults = {}
        self._settings = settings
        self._least_delay = settings.least_delay
        # A cluster's models need not be installed where the API runs.
        self._lacks_models = not settings.clustered and not settings.has_models
        self._validator = SettingsValidator(
            strategy_named, label=lambda name: _LABELS[name], describe=faults_by_field
        )

    def defaults(self) -> CrawlSettings:
        return CrawlSettings(delay=max(CrawlSettings().delay, self._least_delay))

    def seeds(self, typed: Iterable[str]) -> list[str]:
        try:
            return typed_urls(typed)
        except ShapecrawlError as error:
            self.faults["seeds"] = str(error)
            return []

    def name(self, typed: str, first_url: str, taken: Collection[str]) -> str:
        name = typed.strip()
        if not name:
            return _name_after(first_url, taken)
        fault = name_fault(name)
        if fault:
            self.faults["name"] = fault
        return name

    def settings(self, given: object, over: CrawlSettings) -> CrawlSettings:
        if not isinstance(given, dict):
            self.faults["settings"] = "Give an object."
            return over
        unknown = sorted(given.keys() - CrawlSettings.model_fields.keys())[:20]
        self.faults |= {name[:100]: "A crawl has no such setting." for name in unknown}
        settings, faults = self._validator.check(given, over)
        if over.delay != settings.delay < self._least_delay and "delay" not in faults:
            faults["delay"] = (
                f"The least delay here is {self._least_delay:g} s. "
                "Whoever runs this server sets it with SHAPECRAWL_LEAST_DELAY."
            )
        if self._lacks_models and settings.outline_level == "best" != over.outline_level:
            faults["outlines"] = f"`best` {NEEDS_MODELS}"
        if self._lacks_models and settings.like_images and settings.like_images != over.like_images:
            faults["examples"] = f"An example image {NEEDS_MODELS}"
        if settings.render not in ("off", over.render) and not self._settings.clustered:
            try:
                find_chromium(self._settings)
            except ShapecrawlError as error:
                faults["render"] = str(error)
        self.faults |= faults
        return settings


def _name_after(url: str, taken: Collection[str]) -> str:
    stem = re.sub(r"[^\w.-]", "", host_of(url))[:50].strip("._-") or "crawl"
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([stem], numbered) if name not in taken)
