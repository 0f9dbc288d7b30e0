"""The WARC writer's stage. A batch is on the disk before the loop commits its offsets."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

from shapecrawl_runtime.errors import PassingOutage, Unavailable
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.service.stage import Assignment, Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.topics import IMAGES_FOUND, PAGES_RAW
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_warc.added_files import shareable
from shapecrawl_warc.archive import Archive
from shapecrawl_warc.consent import may_archive
from shapecrawl_warc.records import capture

if TYPE_CHECKING:
    from shapecrawl_warc.uploads import Uploads

_AGE_CHECK_SECONDS = 0.5
_UPLOAD_CHECK_SECONDS = 2


class WarcStage(Stage):
    name = "warc"
    topics = (PAGES_RAW, IMAGES_FOUND)
    batch_size = 16

    def __init__(
        self, settings: Settings, on_failure: Callable[[str], Awaitable[None]] | None = None
    ) -> None:
        """A failing disk is waited out, unless `on_failure` ends the process."""
        folder = (settings.warc_folder or settings.data / "warc").expanduser()
        self._archive = Archive(
            folder, settings.warc_file_bytes, settings.warc_file_seconds, settings.contact
        )
        self._opt_outs = [*settings.opt_outs, *settings.data_set_opt_outs]
        self._on_failure = on_failure
        self._uploads = None
        if settings.warc_upload:
            from shapecrawl_warc.uploads import Uploads

            self._uploads = Uploads(folder, settings.warc_upload)

    async def assigned(self, assignment: Assignment) -> None:
        # Partitions also come from a writer that has crashed, whose file is then still open.
        await self._on_disk(self._archive.recover)

    async def handle(self, batch: Sequence[Delivery[Any]]) -> None:
        captures = await asyncio.to_thread(self._captures, batch)
        await self._on_disk(lambda: self._archive.append(captures, time.time()))

    async def work(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._close_old_files())
            if self._uploads:
                tasks.create_task(self._keep_uploading(self._uploads))

    async def _keep_uploading(self, uploads: "Uploads") -> None:
        """Meanwhile the files wait on the disk, so an outage holds up no record."""

        async def upload() -> None:
            try:
                await uploads.check()
                await uploads.move_closed_files()
            except OSError as error:
                raise Unavailable(
                    f"Cannot move WARC files from {self._archive.folder}: {error.strerror}."
                ) from error
            except Unavailable as error:
                if self._on_failure and not isinstance(error, PassingOutage):
                    await self._on_failure(str(error))
                raise

        while True:
            await retry_while_unavailable(self.name, upload)
            await asyncio.sleep(_UPLOAD_CHECK_SECONDS)

    async def _close_old_files(self) -> None:
        while True:
            await asyncio.sleep(_AGE_CHECK_SECONDS)
            await self._on_disk(lambda: self._archive.close_if_old(time.time()))

    async def close(self) -> None:
        try:
            await asyncio.to_thread(self._archive.close)
        except OSError as error:
            log.warning("a WARC file stays open until the next start", cause=str(error))
        try:
            if self._uploads:
                await self._uploads.move_closed_files()
        except (OSError, Unavailable) as error:
            folder = str(self._archive.folder)
            log.warning("WARC files stay on the disk until the next start", folder=folder, cause=str(error))

    def _captures(self, batch: Sequence[Delivery[Any]]) -> list[bytes]:
        captures = []
        for one in batch:
            if may_archive(one.event, one.body, self._opt_outs):
                try:
                    captures.append(capture(*shareable(one.event, one.body)))
                except ImageError as error:
                    log.warning("an added image is not archived", url=one.event.url[:200], cause=str(error))
            else:
                log.info("an opt-out keeps a body out of the archive", url=one.event.url[:200])
        return captures

    async def _on_disk(self, action: Callable[[], None]) -> None:
        try:
            await asyncio.to_thread(action)
        except OSError as error:
            cause = f"Cannot write WARC files in {self._archive.folder}: {error.strerror}."
            if self._on_failure:
                await self._on_failure(cause)
            raise Unavailable(cause) from error
