"""The options that say which images are meant, shared by all commands that take a search."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shapecrawl.base.command import option
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_search.model.query import Filters
    from shapecrawl_search.model.question import Question


def _filter(*flags: str, help: str, metavar: str, **details: Any) -> Any:
    # Not `option`: SHAPECRAWL_MIN_SIZE is a crawl's setting, and must not also narrow each search.
    variable = "SHAPECRAWL_FILTER_" + flags[0].removeprefix("--").replace("-", "_").upper()
    return typer.Option(
        *flags,
        help=help,
        metavar=metavar,
        envvar=variable,
        show_envvar=False,
        rich_help_panel="Filters",
        **details,
    )


@dataclass(kw_only=True)
class FilterOptions:
    crawl: Annotated[str | None, _filter("--crawl", help="Found by this crawl.", metavar="NAME")] = None
    host: Annotated[str | None, _filter("--host", help="On this host, or shown there.", metavar="HOST")] = (
        None
    )
    image_format: Annotated[
        str | None, _filter("--image-format", help="Such as png or jpeg.", metavar="FORMAT")
    ] = None
    min_size: Annotated[
        int | None, _filter("--min-size", help="Least length of the shorter side.", metavar="PIXELS", min=0)
    ] = None
    max_size: Annotated[
        int | None, _filter("--max-size", help="Most length of the shorter side.", metavar="PIXELS", min=0)
    ] = None
    min_faces: Annotated[int | None, _filter("--min-faces", help="At least so many.", metavar="N", min=0)] = (
        None
    )
    max_faces: Annotated[
        int | None,
        _filter("--max-faces", help="At most so many; 0 leaves out images with faces.", metavar="N", min=0),
    ] = None
    licences: Annotated[
        list[str] | None,
        _filter(
            "--licence",
            "--license",
            help="Such as cc-by, cc0, any or a URL. May be repeated.",
            metavar="NAME",
        ),
    ] = None
    min_confidence: Annotated[
        float | None,
        _filter("--min-confidence", help="With an outline at least so sure.", metavar="SHARE", min=0, max=1),
    ] = None
    since: Annotated[
        str | None, _filter("--since", help="First seen then or later, as 2026-03-01 or 7d.", metavar="DATE")
    ] = None
    until: Annotated[str | None, _filter("--until", help="First seen then or earlier.", metavar="DATE")] = (
        None
    )

    def filters(self) -> "Filters":
        from shapecrawl_search.model.question import Narrowing

        return Narrowing.checked(**self._narrowing()).filters()

    def _narrowing(self) -> dict[str, Any]:
        same = "crawl host min_size max_size min_faces max_faces min_confidence since until"
        fields = {name: getattr(self, name) for name in same.split()}
        return fields | {"format": self.image_format, "licence": ",".join(self.licences or ()) or None}


class By(StrEnum):
    auto = "auto"
    words = "words"
    meaning = "meaning"
    shape = "shape"
    part = "part"
    colour = "colour"
    texture = "texture"
    copy = "copy"


@dataclass(kw_only=True)
class SearchOptions(FilterOptions):
    images: Annotated[
        list[Path] | None, option("--image", "An example. May be repeated.", metavar="FILE", readable=False)
    ] = None
    sketches: Annotated[
        list[Path] | None,
        option("--sketch", "A drawing. May be repeated.", metavar="FILE", readable=False),
    ] = None
    polygon: Annotated[
        str | None, option("--polygon", 'Points, as "0,0 10,0 5,8", or a file of them.', metavar="POINTS")
    ] = None
    text: Annotated[str, option("--text", 'Words, with AND, OR, NOT and "phrases".', metavar="WORDS")] = ""
    by: Annotated[
        By,
        option(
            "--by",
            "What to compare. With models, auto adds meaning for text and sketches.",
            case_sensitive=False,
        ),
    ] = By.auto
    crops: Annotated[bool, option("--crops", "Compare with the crops of faces, by colour or texture.")] = (
        False
    )
    matcher: Annotated[str, option("--matcher", "How to compare shapes.", metavar="NAME")] = "default"
    neighbours: Annotated[
        bool, option("--neighbours/--no-neighbours", "Let shapes that are alike vouch for each other.")
    ] = True
    fold: Annotated[bool, option("--fold/--no-fold", "Make one result of an image's copies.")] = True
    good: Annotated[
        list[str] | None, option("--good", "A result to move toward. May be repeated.", metavar="SHA256")
    ] = None
    bad: Annotated[
        list[str] | None,
        option("--bad", "A result to move away from, and leave out. May be repeated.", metavar="SHA256"),
    ] = None
    min_score: Annotated[
        float | None,
        option("--min-score", "Leave out results that score less.", metavar="SCORE", min=0, max=1),
    ] = None

    @property
    def example_count(self) -> int:
        return len(self.images or ()) + len(self.sketches or ()) + bool(self.polygon)

    def depth(self, top: int | None) -> int:
        """How many results to ask for, given --top."""
        from shapecrawl_search.model.query import MOST_RESULTS

        return top or (10 if self.min_score is None else MOST_RESULTS)

    def question(self, **example: Any) -> "Question":
        """The search without --image, --sketch and --polygon, which `actions.search` reads."""
        from shapecrawl_search.model.question import Question

        return Question.checked(
            **self._narrowing(),
            **{name: getattr(self, name) for name in ("text", "crops", "matcher", "neighbours", "fold")},
            by=self.by.value,
            good=_hashes("--good", self.good),
            bad=_hashes("--bad", self.bad),
            min_score=self.min_score,
            **example,
        )


def _hashes(flag: str, typed: list[str] | None) -> list[str]:
    hashes = " ".join(typed or ()).lower().replace(",", " ").split()
    for one in hashes:
        if not re.fullmatch("[0-9a-f]{64}", one):
            raise ShapecrawlError(
                f"{flag} takes a result's `sha256`, as `search --json` shows it, not {one!r}."
            )
    return hashes
