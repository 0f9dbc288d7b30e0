"""The options that become a crawl's settings. Each is named as its field of `CrawlSettings`."""

import dataclasses
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from shapecrawl.base.command import option
from shapecrawl.options.images import DETECTOR_HELP, FACES_HELP, HELP, Effort
from shapecrawl.options.units import is_off, parse_seconds, parse_size
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_schemas.crawls import CrawlSettings


class Scope(StrEnum):
    host = "host"
    domain = "domain"
    web = "web"


class Match(StrEnum):
    all = "all"
    any = "any"
    off = "off"


class Policy(StrEnum):
    freshness = "freshness"
    uniform = "uniform"
    proportional = "proportional"


def _setting(flag: str, help: str, metavar: str | None = None, **details: Any) -> Any:
    return option(flag, help, metavar=metavar, rich_help_panel="The crawl's settings", **details)


def _revisits(flag: str, help: str, metavar: str | None = None, **details: Any) -> Any:
    return option(flag, help, metavar=metavar, rich_help_panel="Revisits", **details)


@dataclass(kw_only=True)
class CrawlOptions:
    """None means not given, which a resumed crawl must tell from the default."""

    scope: Annotated[
        Scope | None,
        _setting(
            "--scope", "Which pages belong. Images may be anywhere. Default: host.", case_sensitive=False
        ),
    ] = None
    max_pages: Annotated[str | None, _setting("--max-pages", "Stop at this many pages in all.", "N|off")] = (
        None
    )
    max_images: Annotated[
        str | None, _setting("--max-images", "Stop at this many images in all.", "N|off")
    ] = None
    max_bytes: Annotated[
        str | None, _setting("--max-bytes", "Stop after fetching so much in all, as 500MB.", "SIZE|off")
    ] = None
    max_time: Annotated[
        str | None, _setting("--max-time", "Stop so long after this start, as 90s, 10m or 2h.", "TIME|off")
    ] = None
    max_depth: Annotated[
        str | None, _setting("--max-depth", "Most links to follow from a seed.", "N|off")
    ] = None
    delay: Annotated[
        float | None, _setting("--delay", "Least time between requests to a host. Default: 1.", "SECONDS")
    ] = None
    no_images: Annotated[bool | None, _setting("--no-images/--images", "Fetch pages only.")] = None
    min_size: Annotated[
        int | None, _setting("--min-size", "Least length of an image's shorter side. Default: 32.", "PIXELS")
    ] = None
    outlines: Annotated[Effort | None, _setting("--outlines", HELP, case_sensitive=False)] = None
    faces: Annotated[bool | None, _setting("--faces/--no-faces", FACES_HELP)] = None
    detectors: Annotated[list[str] | None, _setting("--detector", DETECTOR_HELP, "NAME")] = None
    topic: Annotated[str | None, _setting("--topic", "What is wanted, in any language.", "WORDS")] = None
    like: Annotated[
        list[str] | None, _setting("--like", "A page like those that are wanted. Give several.", "URL")
    ] = None
    match: Annotated[
        Match | None,
        _setting(
            "--match", "Keep images of pages with all or any topic words. Default: any.", case_sensitive=False
        ),
    ] = None
    strategy: Annotated[
        str | None,
        _setting(
            "--strategy",
            "The order of pages: breadth, depth, best-first, shark, importance, learned or a plug-in's. "
            "Default: learned with a topic or examples, else breadth.",
            "NAME",
        ),
    ] = None
    focus: Annotated[
        int | None, _setting("--focus", "Pages asked for at once, unless breadth-first. Default: 32.", "N")
    ] = None
    max_detour: Annotated[
        int | None, _setting("--max-detour", "Irrelevant pages in a row to pass through. Default: 5.", "N")
    ] = None
    include: Annotated[
        list[str] | None, _setting("--include", "Only pages whose URL holds one of these.", "PATTERN")
    ] = None
    exclude: Annotated[
        list[str] | None, _setting("--exclude", "No URL that holds this. * stands for anything.", "PATTERN")
    ] = None
    no_sitemaps: Annotated[bool | None, _setting("--no-sitemaps/--sitemaps", "Follow links only.")] = None
    ascend: Annotated[
        bool | None, _setting("--ascend/--no-ascend", "From /a/b/c also try /a/b/ and /a/.")
    ] = None
    drop_www: Annotated[bool | None, _setting("--drop-www/--keep-www", "Take www.a.org as a.org.")] = None
    drop_index: Annotated[
        bool | None, _setting("--drop-index/--keep-index", "Take /a/index.html as /a/.")
    ] = None
    formats: Annotated[
        list[str] | None, _setting("--image-format", "Keep only these, such as png or jpeg.", "FORMAT")
    ] = None
    max_size: Annotated[
        int | None, _setting("--max-size", "Greatest length of an image's shorter side.", "PIXELS")
    ] = None
    budget: Annotated[
        float | None, _revisits("--budget", "Revisits a day. Default: one a week for each URL.", "N")
    ] = None
    min_revisit: Annotated[
        float | None,
        _revisits("--min-revisit", "Least time between visits to a URL. Default: 600.", "SECONDS"),
    ] = None
    max_revisit: Annotated[
        float | None,
        _revisits("--max-revisit", "Most time between them. Default: 13 times the mean.", "SECONDS"),
    ] = None
    policy: Annotated[
        Policy | None,
        _revisits("--policy", "How to spend the budget. Default: freshness.", case_sensitive=False),
    ] = None
    discovery_share: Annotated[
        float | None,
        _revisits("--discovery-share", "New URLs' share while revisits wait. Default: 0.5.", "0..1"),
    ] = None

    def crawl_settings(self, over: "CrawlSettings | None" = None) -> "CrawlSettings":
        from pydantic import ValidationError

        from shapecrawl_schemas.crawls import CrawlSettings
        from shapecrawl_web.terms import words
        from shapecrawl_web.urls import seed_url

        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(CrawlOptions)}
        given = {name: value for name, value in values.items() if value is not None}
        for name in ("images", "sitemaps"):
            if f"no_{name}" in given:
                given[name] = not given.pop(f"no_{name}")
        for name in given.keys() & {"include", "exclude"}:
            given[name] = [pattern for pattern in given[name] if pattern]  # So '' clears the stored ones.
        if "strategy" in given:
            given["strategy"] = _strategy(given["strategy"])
        if "like" in given:
            given["like"] = list(dict.fromkeys(seed_url(url) for url in given["like"] if url))
        for name in given.keys() & {"max_pages", "max_images", "max_bytes", "max_time", "max_depth"}:
            given[name] = _limit(name, given[name])
        if "detectors" in given or given.get("faces") is False:
            given["detectors"] = _detectors(given.get("detectors", ()))
        if "formats" in given:
            given["formats"] = _formats(given["formats"])
        try:
            settings = CrawlSettings.model_validate((over.model_dump() if over else {}) | given)
        except ValidationError as error:
            faults = (f"{_flag(str(fault['loc'][0]))}: {fault['msg']}." for fault in error.errors())
            raise ShapecrawlError("\n".join(faults)) from None
        if settings.topic.strip() and not words(settings.topic):
            raise ShapecrawlError("--topic has no word to look for, so no page would match.")
        if settings.max_size is not None and settings.max_size < settings.min_size:
            raise ShapecrawlError(
                f"--max-size {settings.max_size} is below --min-size {settings.min_size}: no image fits."
            )
        if settings.max_revisit is not None and settings.max_revisit < settings.min_revisit:
            raise ShapecrawlError(
                f"--max-revisit {settings.max_revisit:g} is below --min-revisit {settings.min_revisit:g}."
            )
        return settings


def _strategy(typed: str) -> str | None:
    from shapecrawl_indexer.strategies.registry import load_strategy

    return load_strategy(typed).name if typed.strip() else None  # So '' clears the stored one.


def _detectors(typed: list[str]) -> list[str]:
    from shapecrawl_vision.detectors.registry import typed_detectors

    return typed_detectors(typed)


def _limit(name: str, typed: str) -> object:
    """A count is left for the settings to read."""
    if is_off(typed):
        return None
    try:
        return (
            parse_size(typed)
            if name == "max_bytes"
            else parse_seconds(typed)
            if name == "max_time"
            else typed
        )
    except ShapecrawlError as error:
        raise ShapecrawlError(f"{_flag(name)}: {error}") from None


def _formats(typed: list[str]) -> list[str]:
    from shapecrawl_search.model.query import typed_filters

    words = re.findall(r"[^\s,;*]+", " ".join(typed))
    return sorted({typed_filters(None, None, word, None, None).format or word for word in words})


def checked_name(name: str) -> str:
    from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlConfig

    if name == ALL_CRAWLS:
        raise ShapecrawlError(f"--name {ALL_CRAWLS} is reserved: it stands for all crawls. Choose another.")
    try:
        return CrawlConfig(name=name).name
    except ValueError:
        raise ShapecrawlError(
            "--name takes up to 64 letters, digits, underscores, dots and hyphens, with no spaces, "
            "and does not start with a dot or hyphen."
        ) from None


def changes(old: "CrawlSettings", new: "CrawlSettings") -> str:
    return ", ".join(
        f"{_flag(name)} {_shown(value)} (was {_shown(getattr(old, name))})"
        for name, value in new
        if value != getattr(old, name)
    )


def _flag(field: str) -> str:
    return "--" + {"formats": "image-format", "detectors": "detector"}.get(field, field.replace("_", "-"))


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, list):
        value = " ".join(value)
    return "unset" if value in (None, "") else str(value)
