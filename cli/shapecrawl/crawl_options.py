"""The options that become a crawl's settings. Each is named as its field of `CrawlSettings`."""

import dataclasses
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from shapecrawl.command import option
from shapecrawl.outline_option import HELP, Effort
from shapecrawl_runtime.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_schemas.crawls import CrawlSettings


class Scope(StrEnum):
    host = "host"
    domain = "domain"
    web = "web"


def _setting(flag: str, help: str, metavar: str | None = None, **details: Any) -> Any:
    return option(flag, help, metavar=metavar, rich_help_panel="The crawl's settings", **details)


@dataclass(kw_only=True)
class CrawlOptions:
    """None means not given, which a resumed crawl must tell from the default."""

    scope: Annotated[
        Scope | None,
        _setting(
            "--scope", "Which pages belong. Images may be anywhere. Default: host.", case_sensitive=False
        ),
    ] = None
    max_pages: Annotated[int | None, _setting("--max-pages", "Stop at this many pages in all.", "N")] = None
    max_depth: Annotated[int | None, _setting("--max-depth", "Most links to follow from a seed.", "N")] = None
    delay: Annotated[
        float | None, _setting("--delay", "Least time between requests to a host. Default: 1.", "SECONDS")
    ] = None
    no_images: Annotated[bool | None, _setting("--no-images/--images", "Fetch pages only.")] = None
    min_size: Annotated[
        int | None, _setting("--min-size", "Least length of an image's shorter side. Default: 32.", "PIXELS")
    ] = None
    outlines: Annotated[Effort | None, _setting("--outlines", HELP, case_sensitive=False)] = None
    topic: Annotated[str | None, _setting("--topic", "Words to score pages and links by.", "WORDS")] = None

    def crawl_settings(self, over: "CrawlSettings | None" = None) -> "CrawlSettings":
        from pydantic import ValidationError

        from shapecrawl_schemas.crawls import CrawlSettings

        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(CrawlOptions)}
        given = {name: value for name, value in values.items() if value is not None}
        if "no_images" in given:
            given["images"] = not given.pop("no_images")
        try:
            return CrawlSettings.model_validate((over.model_dump() if over else {}) | given)
        except ValidationError as error:
            faults = (f"{_flag(str(fault['loc'][0]))}: {fault['msg']}." for fault in error.errors())
            raise ShapecrawlError("\n".join(faults)) from None


def checked_name(name: str) -> str:
    from shapecrawl_schemas.crawls import CrawlConfig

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
    return "--" + field.replace("_", "-")


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "unset" if value in (None, "") else str(value)
