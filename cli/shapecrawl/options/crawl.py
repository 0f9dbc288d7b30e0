"""The options that become a crawl's settings. Each is named as its field of `CrawlSettings`."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from shapecrawl.base.command import option
from shapecrawl.options.images import DETECTOR_HELP, FACES_HELP, HELP, Effort
from shapecrawl.options.units import is_off, parse_seconds, parse_size
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_schemas.crawls import CrawlSettings
    from shapecrawl_schemas.sight import ExampleImage


class Scope(StrEnum):
    host = "host"
    domain = "domain"
    web = "web"


class Render(StrEnum):
    off = "off"
    auto = "auto"
    always = "always"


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
    like_images: Annotated[
        list[str] | None,
        _setting("--like-image", "A picture like those that are wanted. Needs the models.", "FILE"),
    ] = None
    like_sketches: Annotated[
        list[str] | None, _setting("--like-sketch", "A drawing of what is wanted. Needs the models.", "FILE")
    ] = None
    no_sight: Annotated[
        bool | None, _setting("--no-sight/--sight", "Judge images by words alone, even with the models.")
    ] = None
    no_sample: Annotated[
        bool | None, _setting("--no-sample/--sample", "Judge all images, even where none was wanted so far.")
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
            "The order of pages: breadth, depth, best-first, shark, importance, learned, context-graph, "
            "infospiders, forum or a plug-in's. Default: learned with a topic or examples, else breadth.",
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
    render: Annotated[
        Render | None,
        _setting("--render", "Run pages' scripts in a browser. Default: off.", case_sensitive=False),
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
        from shapecrawl_control.validation import SettingsValidator
        from shapecrawl_schemas.crawls import CrawlSettings

        validator = SettingsValidator(_strategy_named, label=_flag, describe=_describe)
        settings, faults = validator.check(self._given(), over or CrawlSettings())
        if faults:
            raise ShapecrawlError("\n".join(f"{_flag(name)}: {fault}" for name, fault in faults.items()))
        return settings

    def _given(self) -> dict[str, Any]:
        """The options that were typed, as settings."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(CrawlOptions)}
        given = {name: value for name, value in values.items() if value is not None}
        for name in ("images", "sitemaps", "sight", "sample"):
            if f"no_{name}" in given:
                given[name] = not given.pop(f"no_{name}")
        for name in given.keys() & {"include", "exclude"}:
            given[name] = [pattern for pattern in given[name] if pattern]  # So '' clears the stored ones.
        for name in given.keys() & {"max_pages", "max_images", "max_bytes", "max_time", "max_depth"}:
            given[name] = _limit(name, given[name])
        if given.keys() & {"like_images", "like_sketches"}:
            given["like_images"] = [
                _example(file, sketch=name == "like_sketches")
                for name in ("like_images", "like_sketches")
                for file in dict.fromkeys(given.pop(name, ()))
                if file  # So '' clears the stored ones.
            ]
        if given.get("faces") is False:
            given.setdefault("detectors", [])
        return given


@functools.cache
def _example(file: str, *, sketch: bool) -> "ExampleImage":
    from shapecrawl_schemas.topics import MAX_BODY_BYTES
    from shapecrawl_search.model.example_images import example_image
    from shapecrawl_vision.base.errors import ImageError

    path = Path(file).expanduser()
    try:
        with path.open("rb") as opened:
            data = opened.read(MAX_BODY_BYTES + 1)
        return example_image(data, path.name.encode(errors="replace").decode(), sketch=sketch)
    except (OSError, ImageError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ShapecrawlError(
            f"--like-{'sketch' if sketch else 'image'}: Cannot read {file}: {cause}."
        ) from None


def _strategy_named(typed: str) -> str:
    from shapecrawl_indexer.strategies.registry import load_strategy

    return load_strategy(typed).name


def _describe(errors: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    return {str(error["loc"][0]): f"{error['msg']}." for error in errors}


def _limit(name: str, typed: str) -> object:
    """A count is left for the settings to read."""
    if is_off(typed):
        return None
    try:
        if name == "max_bytes":
            return parse_size(typed)
        if name == "max_time":
            return parse_seconds(typed)
    except ShapecrawlError as error:
        raise ShapecrawlError(f"{_flag(name)}: {error}") from None
    return typed


def checked_name(name: str) -> str:
    from shapecrawl_control.validation import name_fault

    fault = name_fault(name)
    if fault:
        raise ShapecrawlError(f"--name: {fault}")
    return name


def changes(old: "CrawlSettings", new: "CrawlSettings") -> str:
    before = _as_options(old)
    return ", ".join(
        f"{_flag(name)} {_shown(value)} (was {_shown(before[name])})"
        for name, value in _as_options(new).items()
        if value != before[name]
    )


def _as_options(settings: "CrawlSettings") -> dict[str, Any]:
    options = {name: value for name, value in settings if name != "best_outlines"}
    return options | {"outlines": settings.outline_level}


def _flag(field: str) -> str:
    return "--" + {"formats": "image-format", "detectors": "detector", "like_images": "like-image"}.get(
        field, field.replace("_", "-")
    )


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return "unset" if value in (None, "") else str(value)
