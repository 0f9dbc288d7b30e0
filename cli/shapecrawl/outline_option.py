"""The option that says how carefully photographs are traced."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from shapecrawl.command import option

HELP = "`fast` leaves the outlines of photographs unrefined. Default: fine."


class Effort(StrEnum):
    fast = "fast"
    fine = "fine"


@dataclass(kw_only=True)
class OutlinesOption:
    outlines: Annotated[Effort, option("--outlines", HELP, case_sensitive=False, show_default=False)] = (
        Effort.fine
    )
