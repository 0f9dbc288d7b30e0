"""Sending local files down the pipeline, as if the fetcher had found them."""

import asyncio
import hashlib
import os
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from shapecrawl import terminal
from shapecrawl.image_files import cause_of, read_image, walk
from shapecrawl.live_line import live_line
from shapecrawl.pipeline import Pipeline
from shapecrawl_runtime.bus import RecordTooLarge
from shapecrawl_runtime.patience import patiently
from shapecrawl_schemas.crawls import Outlines
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import IMAGES_FOUND
from shapecrawl_schemas.urls import Fetch
from shapecrawl_store.tables import RESOLUTIONS, url_id
from shapecrawl_store.waiting import wait_for_added
from shapecrawl_vision.errors import ImageError
from shapecrawl_vision.probing import probe

_CHECK_BATCH = 500


class Addition:
    def __init__(self, pipeline: Pipeline, outlines: Outlines = "fine") -> None:
        self._outlines = outlines
        self._pipeline = pipeline
        self._sent: dict[str, tuple[str, str]] = {}
        """Each file's path and hash, by the id of its resolution."""
        self.added = 0
        self.failed = 0
        self.passed_over = 0

    async def add(self, paths: Sequence[Path]) -> None:
        found = walk(
            paths,
            without=self._pipeline.settings.data,
            on_error=lambda error: self._fail(error.filename, cause_of(error)),
        )
        with live_line() as show:
            for path, expected in found:
                await self._send(path, expected)
                show(f"{len(self._sent):,} images read, {self.failed:,} unreadable")
            await patiently("command", partial(wait_for_added, self._pipeline.bus, self._pipeline.store))
        await self._check()

    async def _send(self, path: Path, expected: bool) -> None:
        url = Path(os.path.abspath(path)).as_uri()
        try:
            sha256, record = await asyncio.to_thread(_record, path, url, self._outlines)
            await patiently("command", partial(self._pipeline.bus.publish, [record]))
        except (OSError, ImageError, RecordTooLarge) as error:
            if expected or (isinstance(error, ImageError) and error.reason != "not_an_image"):
                self._fail(str(path), cause_of(error))
            else:
                self.passed_over += 1
        else:
            self._sent[url_id("", url)] = str(path), sha256

    async def _check(self) -> None:
        ids = list(self._sent)
        for start in range(0, len(ids), _CHECK_BATCH):
            batch = ids[start : start + _CHECK_BATCH]
            rows = await self._pipeline.store.get(RESOLUTIONS, batch)
            for key in batch:
                (path, sha256), row = self._sent[key], rows.get(key)
                if row and not row.problem and row.sha256 == sha256:
                    self.added += 1
                else:
                    self._fail(path, (row and row.problem) or "it was not stored; the dead letters say why")

    def _fail(self, path: str, cause: str) -> None:
        self.failed += 1
        terminal.note(f"Cannot add {path}: {cause}.")


def _record(path: Path, url: str, outlines: Outlines) -> tuple[str, Record]:
    data = read_image(path)
    info, sha256 = probe(data), hashlib.sha256(data).hexdigest()
    fetch = Fetch(at=time.time(), size=len(data))
    event = FoundImage(url=url, sha256=sha256, fetch=fetch, outlines=outlines, **info._asdict())
    return sha256, encode(IMAGES_FOUND, sha256, event, data)
