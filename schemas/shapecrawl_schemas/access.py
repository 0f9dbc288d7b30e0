"""Named tokens, and the entries of the log of who changed what."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, WithJsonSchema

from shapecrawl_schemas.base import Model, Sha256

Role = Literal["read", "write"]
TOKEN_NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
CRAWL_PATTERN = r"^\w[\w.-]{0,63}\*?$"
MOST_PATTERNS = 100


def _short(pattern: str) -> str:
    if len(pattern.removesuffix("*")) > 64:
        raise ValueError("a crawl's name has at most 64 characters")
    return pattern


# The length is checked apart, as in `Name`.
_CrawlPattern = Annotated[
    str,
    Field(pattern=r"^\w[\w.-]*\*?$"),
    AfterValidator(_short),
    WithJsonSchema({"type": "string", "pattern": CRAWL_PATTERN}),
]


@dataclass(frozen=True)
class CrawlSet:
    """Crawls by their names, or by how their names begin, as in `shop-*`."""

    patterns: tuple[str, ...]

    @classmethod
    def of(cls, patterns: Iterable[str]) -> Self:
        return cls(tuple(sorted(set(patterns))))

    @property
    def names(self) -> list[str]:
        return [one for one in self.patterns if not one.endswith("*")]

    @property
    def prefixes(self) -> tuple[str, ...]:
        return tuple(one[:-1] for one in self.patterns if one.endswith("*"))

    def __contains__(self, name: str | None) -> bool:
        # `_all` stands for every crawl, so no pattern may cover it.
        if not name or name == "_all":
            return False
        return name in self.patterns or name.startswith(self.prefixes)

    def __str__(self) -> str:
        return ", ".join(self.patterns)


class Grant(Model):
    """What a token may do."""

    digest: Sha256 = Field(repr=False)
    """The SHA-256 of the token, which itself is kept nowhere."""
    role: Role
    crawls: list[_CrawlPattern] | None = Field(default=None, min_length=1, max_length=MOST_PATTERNS)
    """Names, where a final `*` stands for any ending. If absent, all crawls and all else."""


class TokenChange(Model):
    grant: Grant | None = None
    """If absent, the token is revoked."""


class Actor(Model):
    """Who asks for a change."""

    name: str = Field(max_length=400)
    """A token's name, or for the command `user@host`."""
    via: Literal["api", "command"]


class Deed(Model):
    """What was asked for, in words that hold no secret."""

    action: str = Field(max_length=64)
    """Such as `crawl.delete`."""
    subject: str = Field(default="", max_length=4096)
    crawl: str = Field(default="", max_length=64)
    """Empty unless it concerns just one crawl."""
    detail: str = Field(default="", max_length=10_000)
