"""Style sheets, and what a page tells so that their rules can be held against it."""

from dataclasses import dataclass

from pydantic import Field

from shapecrawl_schemas.base import Binary, Model


@dataclass(slots=True)
class StyleRule:
    """A page that has all of `needs` shows the image at `url`, or uses the variable `uses`."""

    __pydantic_config__ = Model.model_config

    needs: list[str]
    """Tags, `.classes`, `#ids` and `--variables`, in lower case."""
    url: str = ""
    written: str = ""
    """The URL that a browser asks for, if that is not the canonical one."""
    uses: str = ""


class Sheet(Model):
    """What a style sheet says about images."""

    rules: list[StyleRule] = Field(default_factory=list)
    imports: list[str] = Field(default_factory=list)


class PageStyles(Model):
    """The sheets that a page links to."""

    sheets: list[str] = Field(default_factory=list)
    names: Binary = b""
    """The CRC-32 of each name that a rule may need and the page has, as four bytes, little-endian."""
    relevance: float | None = Field(default=None, ge=0, le=1)
    """That of an image without words on this page."""
    licence: str | None = None
    """The URL of the licence for the whole page."""
    refusal: str | None = None
    """The opt-out that forbids taking the page's images."""
