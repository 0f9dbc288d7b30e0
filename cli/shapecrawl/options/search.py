"""The options that narrow down which images are meant."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from shapecrawl_search.model.query import Filters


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

    def filters(self) -> "Filters":
        from shapecrawl_search.model.query import typed_filters

        return typed_filters(
            self.crawl,
            self.host,
            self.image_format,
            self.min_size,
            self.max_size,
            self.min_faces,
            self.max_faces,
        )
