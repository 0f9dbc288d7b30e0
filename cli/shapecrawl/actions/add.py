"""Sending local files down the pipeline, as if the fetcher had found them.

The files go through this process, or through the spool of the one that holds the data folder.
Sending a file twice does no harm, so the work starts over if that process ends first.
"""

import asyncio
import contextlib
import hashlib
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self
from urllib.parse import quote

from shapecrawl.actions.jobs import JobWatch, attend, report_failures
from shapecrawl.base import terminal
from shapecrawl.base.live_line import live_line
from shapecrawl.inputs.captions import (
    SIDECARS,
    BadCaption,
    caption_in,
    is_shard,
    members_of,
    read_sidecar,
    sidecars_of,
)
from shapecrawl.inputs.images import Candidate, cause_of, read_image, walk
from shapecrawl.modes.factory import open_pipeline
from shapecrawl.modes.readers import reading_store
from shapecrawl.modes.spool import POLL_SECONDS, Spool, WriterEnded
from shapecrawl_control.client import ControlClient
from shapecrawl_control.completion import wait_for_added
from shapecrawl_control.jobs import failed_jobs, grouped
from shapecrawl_control.requests import Note
from shapecrawl_runtime.bus.interface import Bus, RecordTooLarge
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.access import Deed
from shapecrawl_schemas.crawls import OutlineLevel
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import IMAGES_FOUND
from shapecrawl_schemas.urls import Fetch
from shapecrawl_store.backends.sqlite import WriterRunning
from shapecrawl_store.interface import Store, StoreRefused
from shapecrawl_store.tables import REMOVALS, RESOLUTIONS, url_id
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.header import probe

_CHECK_BATCH = 500


@dataclass(frozen=True)
class Intake:
    """Where the files go."""

    store: Store
    send: Callable[[Record], Awaitable[None]]
    stored: Callable[[], Awaitable[None]]
    """Returns once all that was sent is listed."""


async def add_files(
    settings: Settings, paths: Sequence[Path], outlines: OutlineLevel, detectors: Sequence[str] = ()
) -> "Addition":
    """In this process or through the one that holds the data folder. If that one ends, this starts over."""

    async def through(intake: Intake) -> Addition:
        addition = Addition(intake, settings.data, outlines, detectors)
        await addition.add(paths)
        return addition

    note = Note(noted=Deed(action="image.add", detail=f"paths={len(paths)}"))
    while True:
        with contextlib.suppress(WriterRunning):
            async with open_pipeline(settings, crawls=(), enriching=True) as pipeline:
                bus, store = pipeline.bus, pipeline.store
                await ControlClient(bus, store).send(note)
                addition = await through(
                    Intake(
                        store,
                        partial(_publish, bus),
                        partial(wait_for_added, bus, store, clustered=settings.clustered),
                    )
                )
                return await addition.finish(JobWatch(store, settings, here=not settings.clustered))
        spool = Spool(settings.data)
        try:
            # The other process may not have made the store yet.
            with contextlib.suppress(StoreRefused, WriterEnded):
                async with reading_store(settings) as store:
                    spool.put_request(note)
                    addition = await through(Intake(store, spool.put_image, spool.wait_for_images))
                break
        finally:
            spool.withdraw_images()
        await asyncio.sleep(POLL_SECONDS)
    return await attend(settings, addition.finish)


async def _publish(bus: Bus, record: Record) -> None:
    await bus.publish([record])


class Addition:
    def __init__(
        self, intake: Intake, data: Path, outlines: OutlineLevel, detectors: Sequence[str] = ()
    ) -> None:
        self._outlines = outlines
        self._detectors = list(detectors)
        self._intake = intake
        self._data = data
        self._sent: dict[str, tuple[str, str]] = {}
        """Each file's path and hash, by the id of its resolution."""
        self._sidecars: set[Path] = set()
        self._others: set[Path] = set()
        """Files that are no images, but may prove to be an image's sidecar."""
        self.added = 0
        self.failed = 0
        self.passed_over = 0
        self.removed = 0
        """Left out, since their images were removed for good."""
        self.failed_jobs = 0
        self.jobs_left = False
        """Nobody was there to do them."""

    async def add(self, paths: Sequence[Path]) -> None:
        found = walk(
            paths,
            without=self._data,
            on_error=lambda error: self._fail(error.filename, cause_of(error)),
        )
        with live_line() as show:

            def tell() -> None:
                show(f"{len(self._sent):,} images read, {self.failed:,} unreadable")

            for candidate in found:
                await (
                    self._send_shard(candidate, tell)
                    if is_shard(candidate.path)
                    else self._send_file(candidate)
                )
                tell()
            self.passed_over += len(self._others - self._sidecars)
            await retry_while_unavailable("command", self._intake.stored)
        await self._check()

    async def finish(self, jobs: JobWatch) -> Self:
        """Waits for the work on the images that were stored."""
        self.jobs_left = not await jobs.wait_for_urgent()
        own = {sha256 for _, sha256 in self._sent.values()}
        failed = [row for row in await failed_jobs(jobs.store) if row.sha256 in own]
        self.failed_jobs = len(failed)
        report_failures(grouped(failed))
        await jobs.mention_backlog()
        return self

    async def _send_file(self, candidate: Candidate) -> None:
        path, expected, shown = candidate
        try:
            data = await asyncio.to_thread(read_image, path)
            await asyncio.to_thread(probe, data)
            sidecars = sidecars_of(path)
            texts = {suffix: read_sidecar(file) for suffix, file in sidecars.items()}
        except (OSError, ImageError) as error:
            no_image = isinstance(error, ImageError) and error.reason == "not_an_image"
            if no_image and path.suffix in SIDECARS and (not expected or path in self._sidecars):
                self._others.add(path)
            elif expected or (isinstance(error, ImageError) and not no_image):
                self._fail(str(getattr(error, "filename", None) or path), cause_of(error))
            else:
                self.passed_over += 1
        else:
            self._sidecars.update(sidecars.values())
            await self._send(str(path), Path(os.path.abspath(path)).as_uri(), shown, data, texts)

    async def _send_shard(self, shard: Candidate, show: Callable[[], None]) -> None:
        members, url, images = members_of(shard.path), Path(os.path.abspath(shard.path)).as_uri(), 0
        try:
            while member := await asyncio.to_thread(next, members, None):
                name = os.fsencode(member.name).decode(errors="replace").removeprefix("./")
                places = f"{shard.path}/{name}", f"{url}/{quote(name)}", f"{shard.shown}/{name}"
                await self._send(*places, member.data, member.sidecars)
                images += 1
                show()
        except OSError as error:
            self._fail(str(shard.path), cause_of(error))
        else:
            if not images and shard.expected:
                self._fail(str(shard.path), "it holds no image")
            self.passed_over += not (images or shard.expected)

    async def _send(self, path: str, url: str, shown: str, data: bytes, sidecars: dict[str, bytes]) -> None:
        try:
            caption = caption_in(sidecars)
        except BadCaption as error:
            caption = ""
            terminal.warn(f"{path} gets no caption: {error}.")
        try:
            sha256, record = await asyncio.to_thread(
                _record, data, url, shown, caption, self._outlines, self._detectors
            )
            if await retry_while_unavailable("command", partial(self._is_removed, sha256)):
                self._leave_out(path, sha256)
                return
            await retry_while_unavailable("command", partial(self._intake.send, record))
        except (OSError, ImageError, RecordTooLarge) as error:
            self._fail(path, cause_of(error))
        else:
            self._sent[url_id("", url)] = path, sha256

    async def _check(self) -> None:
        ids = list(self._sent)
        for start in range(0, len(ids), _CHECK_BATCH):
            batch = ids[start : start + _CHECK_BATCH]
            rows = await self._intake.store.get(RESOLUTIONS, batch)
            for key in batch:
                (path, sha256), row = self._sent[key], rows.get(key)
                if row and not row.problem and row.sha256 == sha256:
                    self.added += 1
                elif await self._is_removed(sha256):
                    self._leave_out(path, sha256)
                else:
                    self._fail(path, (row and row.problem) or "it was not stored; the dead letters say why")

    async def _is_removed(self, sha256: str) -> bool:
        removal = (await self._intake.store.get(REMOVALS, [sha256])).get(sha256)
        return removal is not None and not removal.lifted

    def _leave_out(self, path: str, sha256: str) -> None:
        self.removed += 1
        terminal.note(
            f"Left out {path}: its image was removed for good. "
            f"To let it in again, run `shapecrawl remove --undo {sha256}`."
        )

    def _fail(self, path: str, cause: str) -> None:
        self.failed += 1
        terminal.note(f"Cannot add {path}: {cause}.")


def _record(
    data: bytes, url: str, shown: str, caption: str, outlines: OutlineLevel, detectors: list[str]
) -> tuple[str, Record]:
    info, sha256 = probe(data), hashlib.sha256(data).hexdigest()
    fetch = Fetch(at=time.time(), size=len(data))
    event = FoundImage(
        url=url,
        path=shown,
        text=caption,
        sha256=sha256,
        fetch=fetch,
        outlines="fast" if outlines == "fast" else "fine",
        best_outlines=outlines == "best",
        detectors=detectors,
        **info._asdict(),
    )
    return sha256, encode(IMAGES_FOUND, sha256, event, data)
