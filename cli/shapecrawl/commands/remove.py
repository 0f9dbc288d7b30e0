from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import option
from shapecrawl.base.terminal import counted
from shapecrawl.commands.request_base import RequestCommand
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class Remove(RequestCommand):
    """Take images out for good: no crawl and no `add` brings them back.

    Your own files are not touched.
    """

    names: Annotated[
        list[str],
        typer.Argument(
            metavar="SHA256|URL|PATH",
            help="An image's hash or the start of it, its URL, or a file or folder that was added.",
        ),
    ]
    undo: Annotated[bool, option("--undo", "Let removed images in again.")] = False
    yes: Annotated[bool, option("--yes", "Do not ask first.")] = False

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.inputs.image_names import images_named
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.removals import removal_request
        from shapecrawl_store.removals import removed_among

        async with reading_store(settings) as store:
            named = await images_named(store, self.names, undo=self.undo)
            removed = await removed_among(store, named)
            hashes = removed if self.undo else named - removed
            if not hashes:
                outcome = "Nothing was removed under that name" if self.undo else "That is removed already"
                terminal.note(f"{outcome}, so nothing changes.")
                return 0
            images = counted(len(hashes), "image")
            if not self.undo and not self.yes and not terminal.agreed(f"Remove {images} for good?"):
                raise ShapecrawlError("Nothing was removed. Answer y, or add --yes.")
            request = await removal_request(store, hashes, undo=self.undo)
        status = await self.send(settings, request)
        if status:
            return status
        async with reading_store(settings) as store:
            removed = await removed_among(store, hashes)
        missed = removed if self.undo else hashes - removed
        if missed:
            raise ShapecrawlError(
                f"The indexer did not apply this to {len(missed):,} of {images}. "
                "`shapecrawl dead-letters list` says why."
            )
        if self.undo:
            terminal.note(f"{images} may come in again, at the next visit or `shapecrawl add`.")
        else:
            terminal.note(f"Removed {images} for good.")
        return 0
