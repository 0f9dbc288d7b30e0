"""The checks of a crawl's name and settings, for the command and the API alike.

- Every setting at fault gets a sentence, so one answer can name them all.
- Only what is given is tidied, so a stored setting is never rewritten by a change to another.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlConfig, CrawlSettings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_vision.detectors.registry import typed_detectors
from shapecrawl_vision.files.header import FORMATS, format_name
from shapecrawl_web.terms import words
from shapecrawl_web.urls import seed_url

Faults = dict[str, str]
"""A sentence for each setting at fault."""

NEEDS_MODELS = (
    "needs the models, which are off. Run `pip install '.[models]'` in shapecrawl's folder, "
    "and see that SHAPECRAWL_MODELS is not `off`."
)

_LARGEST_NUMBER = 10**18
# The schema refuses any longer list or name, so none is worth tidying.
_LONGEST_TIDIED = 200


def name_fault(name: str) -> str | None:
    if name == ALL_CRAWLS:
        return "This name is reserved: it stands for all crawls. Choose another."
    try:
        CrawlConfig(name=name)
    except ValidationError:
        return (
            "A name has up to 64 letters, digits, underscores, dots and hyphens, with no spaces, "
            "and does not start with a dot or hyphen."
        )
    return None


def typed_urls(typed: Iterable[str]) -> list[str]:
    """In their order, without blanks and repeats."""
    return list(dict.fromkeys(seed_url(url) for url in typed if url.strip()))


@dataclass(frozen=True)
class SettingsValidator:
    strategy_named: Callable[[str], str]
    """The indexer's name for a typed strategy. Raises `ShapecrawlError`."""
    label: Callable[[str], str]
    """What a sentence calls another setting, before its value."""
    describe: Callable[[Iterable[Mapping[str, Any]]], Faults]
    """Puts pydantic's errors into words."""

    def check(self, given: Mapping[str, Any], over: CrawlSettings) -> tuple[CrawlSettings, Faults]:
        """`over` with those of the given settings that are sound, and the faults."""
        faults: Faults = {}
        sound: dict[str, Any] = {}
        for name, value in _with_outline_flag(given).items():
            try:
                sound[name] = self._tidied(name, value)
            except ShapecrawlError as error:
                faults[name] = str(error)
        try:
            settings = CrawlSettings.model_validate(over.model_dump() | sound)
        except ValidationError as error:
            faults |= self.describe(error.errors())
            refused = {fault["loc"][0] for fault in error.errors()}
            sound = {name: value for name, value in sound.items() if name not in refused}
            settings = CrawlSettings.model_validate(over.model_dump() | sound)
        return settings, self._conflicts(settings) | faults

    def _tidied(self, name: str, value: object) -> object:
        """A value of the wrong type is left for the schema to refuse."""
        if not isinstance(value, str | list) or len(value) > _LONGEST_TIDIED:
            return value
        if name == "strategy" and isinstance(value, str):
            return self.strategy_named(value) if value.strip() else None  # So '' clears the stored one.
        if name in _LIST_TIDIERS and isinstance(value, list) and all(isinstance(item, str) for item in value):
            return _LIST_TIDIERS[name](value)
        return value

    def _conflicts(self, settings: CrawlSettings) -> Faults:
        faults = {
            name: "The number is too large."
            for name, value in settings
            if isinstance(value, int) and value > _LARGEST_NUMBER
        }
        if settings.topic.strip() and not words(settings.topic):
            faults["topic"] = "It has no word to look for, so no page would match."
        if settings.like_images and not settings.sight:
            faults["like_images"] = "Example images can only be compared by sight, which is turned off."
        elif settings.like_images and not settings.visual_subject:
            faults["like_images"] = (
                f"No image is compared with them while {self.label('match')} is off or no images are fetched."
            )
        if settings.max_size is not None and settings.max_size < settings.min_size:
            faults["max_size"] = (
                f"It is below {self.label('min_size')} {settings.min_size}, so no image fits."
            )
        if settings.max_revisit is not None and settings.max_revisit < settings.min_revisit:
            faults["max_revisit"] = f"It is below {self.label('min_revisit')} {settings.min_revisit:g} s."
        return faults


def _with_outline_flag(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """The level `best` is stored as `fine` with a flag, which any other level clears."""
    if given.get("outlines") == "best":
        return {**given, "outlines": "fine", "best_outlines": True}
    return {"best_outlines": False, **given} if "outlines" in given else given


def _typed_formats(typed: Iterable[str]) -> list[str]:
    """From spellings such as `*.JPG`, which may share a line."""
    names = sorted({format_name(word) for word in re.findall(r"[^\s,;*]+", " ".join(typed))})
    for name in names:
        if name not in FORMATS:
            raise ShapecrawlError(f"No image has the format {name}. Choose from {', '.join(FORMATS)}.")
    return names


_LIST_TIDIERS: dict[str, Callable[[list[str]], list[str]]] = {
    "like": typed_urls,
    "detectors": typed_detectors,
    "formats": _typed_formats,
}
