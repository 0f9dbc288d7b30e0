from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import option
from shapecrawl.base.terminal import counted
from shapecrawl.commands.request_base import STILL_WAITS, RequestCommand
from shapecrawl.options.images import DETECTOR_HELP, FACES_HELP, Effort, check_level
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl.actions.jobs import JobWatch
    from shapecrawl_control.reprocessing import Reprocessing
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_schemas.crawls import OutlineLevel


@dataclass(kw_only=True)
class Reprocess(RequestCommand):
    """Give stored images embeddings, detections or other outlines, with no request to any site.

    With no option it means --embeddings.
    """

    crawl: Annotated[
        str | None,
        typer.Option(
            "--crawl",
            help="Only this crawl's images. Default: all, added ones too.",
            metavar="NAME",
            envvar="SHAPECRAWL_FILTER_CRAWL",
            show_envvar=False,
        ),
    ] = None
    embeddings: Annotated[
        bool, option("--embeddings", "Whatever the models have not yet done, as after a change of model.")
    ] = False
    faces: Annotated[bool, option("--faces", FACES_HELP)] = False
    detectors: Annotated[list[str] | None, option("--detector", DETECTOR_HELP, metavar="NAME")] = None
    outlines: Annotated[
        Effort | None, option("--outlines", "Outline photographs at this level.", case_sensitive=False)
    ] = None

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.jobs import attend, report_failures
        from shapecrawl.actions.models import prepare_models
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.crawls import stored_crawl
        from shapecrawl_control.reprocessing import read_reprocessing, reprocess_command
        from shapecrawl_control.validation import NEEDS_MODELS
        from shapecrawl_vision.detectors.registry import typed_detectors

        check_level(self.outlines, settings)
        detectors = typed_detectors(self.detectors or (), faces=self.faces)
        async with reading_store(settings) as store:
            if self.crawl is not None:
                await stored_crawl(store, self.crawl)
        level: OutlineLevel | None = self.outlines.value if self.outlines else None
        command = reprocess_command(
            self.crawl, embeddings=self.embeddings, detectors=detectors, outlines=level
        )
        if (
            command.reprocess
            and command.reprocess.embeddings
            and not (settings.clustered or settings.has_models)
        ):
            raise ShapecrawlError(
                f"Making embeddings {NEEDS_MODELS}\n--faces, --detector and --outlines work without them."
            )
        await prepare_models(settings, level or "fine")
        if await self.send(settings, command):
            return STILL_WAITS

        async def watch(jobs: "JobWatch") -> "Reprocessing | None":
            await jobs.wait_for_reprocessing(command.event_id())
            return await read_reprocessing(jobs.store, command.event_id())

        outcome = await attend(settings, watch)
        if outcome is None or outcome.problem:
            cause = outcome.problem if outcome else "the store no longer holds the request"
            raise ShapecrawlError(f"Nothing was reprocessed: {cause}.")
        report_failures(outcome.failures)
        terminal.note(_summary(outcome))
        if outcome.failed:
            return 1
        return 0 if outcome.finished else STILL_WAITS

    def farewell(self, settings: "Settings") -> str:
        if settings.clustered:
            return "No longer watching. The cluster goes on with it, and the same command watches again."
        return "Stopping. Nothing is lost, and the same command does the rest."


def _summary(outcome: "Reprocessing") -> str:
    looked = f"Looked at {counted(outcome.images, 'image')}"
    if outcome.finished and not outcome.jobs:
        return f"{looked}: all was there already." if outcome.images else "There is no image to reprocess."
    counts = f"{counted(outcome.done, 'job')} done, {outcome.failed:,} failed"
    if not outcome.finished:
        return f"{looked} so far: {counts}, {outcome.waiting:,} still to do."
    return f"{looked}: {counts}. Anything else was there already."
