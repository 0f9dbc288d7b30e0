from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command
from shapecrawl.base.terminal import counted
from shapecrawl.commands.request_base import STILL_WAITS
from shapecrawl.options.images import OutlinesOption, check_level
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class Add(Command, OutlinesOption):
    """Index local images, and those in folders and WebDataset shards.

    A .txt or .json file of the same name gives an image its caption.
    """

    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", readable=False, help="Files, folders and .tar shards.")
    ]

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.add import add_files
        from shapecrawl.actions.models import prepare_models

        if not any(path.exists() for path in self.paths):
            raise ShapecrawlError(
                f"There is no file or folder {self.paths[0]}. For a URL, use `shapecrawl crawl`."
            )
        check_level(self.outlines, settings)
        detectors = self.wanted_detectors()
        await prepare_models(settings, self.outlines.value)
        addition = await add_files(settings, self.paths, self.outlines.value, detectors)
        outcomes = [f"Added {counted(addition.added, 'image')}"]
        if addition.failed:
            outcomes.append(f"{addition.failed:,} could not be read")
        if addition.removed:
            outcomes.append(f"left out {counted(addition.removed, 'removed image')}")
        if addition.passed_over:
            outcomes.append(f"passed over {counted(addition.passed_over, 'other file')}")
        if addition.failed_jobs:
            outcomes.append(f"{counted(addition.failed_jobs, 'job')} on them failed")
        terminal.note("; ".join(outcomes) + ".")
        if not addition.added or addition.failed or addition.removed or addition.failed_jobs:
            return 1
        return STILL_WAITS if addition.jobs_left else 0

    def farewell(self, settings: "Settings") -> str:
        return "Stopping. Nothing is lost. The same command adds the rest, and nothing twice."
