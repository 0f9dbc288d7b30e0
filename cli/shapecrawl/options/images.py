"""The options that say how carefully photographs are traced, and what else is looked for."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from shapecrawl.base.command import option
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings

HELP = "For photographs: `fast` is unrefined, and `best` needs the models. Default: fine."
FACES_HELP = "Look for faces, with YuNet if it is installed, else with Haar cascades."
DETECTOR_HELP = "Run this detector: haar, yunet or a plug-in's. May be repeated."


class Effort(StrEnum):
    fast = "fast"
    fine = "fine"
    best = "best"


def check_level(level: Effort | None, settings: "Settings") -> None:
    """A cluster's models need not be installed where the command runs."""
    from shapecrawl_control.validation import NEEDS_MODELS

    if level is Effort.best and not settings.clustered and not settings.has_models:
        raise ShapecrawlError(f"--outlines: `best` {NEEDS_MODELS}")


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
