"""Which parts a Kafka user plays."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from shapecrawl.base.command import option
from shapecrawl_schemas.services import ROLES

Role = StrEnum("Role", ROLES)  # type: ignore[misc]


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
        return [str(role) for role in self.role or ROLES]
