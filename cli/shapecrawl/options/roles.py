"""Which parts a Kafka user plays."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from shapecrawl.base.command import option


class Role(StrEnum):
    fetcher = "fetcher"
    parser = "parser"
    shaper = "shaper"
    indexer = "indexer"
    search = "search"
    warc = "warc"
    operator = "operator"


@dataclass(kw_only=True)
class RoleOption:
    role: Annotated[
        list[Role] | None,
        option(
            "--role",
            "A service, or `operator` for the commands; give several. Default: all.",
            case_sensitive=False,
            metavar="ROLE",
        ),
    ] = None

    @property
    def roles(self) -> list[str]:
        return [role.value for role in self.role or Role]
