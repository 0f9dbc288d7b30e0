"""The options that say how carefully photographs are traced, and what else is looked for."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from shapecrawl.base.command import option

HELP = "`fast` leaves the outlines of photographs unrefined. Default: fine."
FACES_HELP = "Look for faces, with YuNet if it is installed, else with Haar cascades."
DETECTOR_HELP = "Run this detector: haar, yunet or a plug-in's. May be repeated."


class Effort(StrEnum):
    fast = "fast"
    fine = "fine"


@dataclass(kw_only=True)
class OutlinesOption:
    outlines: Annotated[Effort, option("--outlines", HELP, case_sensitive=False, show_default=False)] = (
        Effort.fine
    )
    faces: Annotated[bool, option("--faces/--no-faces", FACES_HELP, show_default=False)] = False
    detectors: Annotated[list[str] | None, option("--detector", DETECTOR_HELP, metavar="NAME")] = None

    def wanted_detectors(self) -> list[str]:
        from shapecrawl_vision.detectors.registry import typed_detectors

        return typed_detectors(self.detectors or (), faces=self.faces)
