import contextlib
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, option
from shapecrawl.base.terminal import counted
from shapecrawl.options.search import FilterOptions
from shapecrawl.options.units import parse_size
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_search import exports
    from shapecrawl_search.exports.request import ShardSize

_MOST_NAMED = 10


class Records(StrEnum):
    pages = "pages"
    images = "images"
    broken_links = "broken-links"
    reviews = "reviews"


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    parquet = "parquet"
    webdataset = "webdataset"
    coco = "coco"
    folder = "folder"


class ImagesAs(StrEnum):
    original = "original"
    auto = "auto"
    jpeg = "jpeg"
    png = "png"
    thumbnail = "thumbnail"


@dataclass(kw_only=True)
class Export(Command, FilterOptions):
    """Write out the stored pages, images, broken links or reviews of faces."""

    records: Annotated[Records, typer.Argument(metavar="|".join(Records), case_sensitive=False)]
    format: Annotated[
        Format | None,
        option("--format", "Default: by the extension of --out, or jsonl.", case_sensitive=False),
    ] = None
    out: Annotated[
        Path | None,
        option("--out", "A file, or a new or empty folder. Default: standard output.", metavar="PATH"),
    ] = None
    text: Annotated[str, option("--text", "Only images with these words, as in search.", metavar="WORDS")] = (
        ""
    )
    all: Annotated[bool, option("--all", "Also the pages that are queued or were skipped.")] = False
    images_as: Annotated[
        ImagesAs | None,
        option(
            "--images-as",
            "Default: jpeg for webdataset, auto for coco, the stored format for folder. "
            "Only `original` keeps metadata, such as where a photograph was taken.",
            case_sensitive=False,
        ),
    ] = None
    shard_size: Annotated[
        str | None,
        option("--shard-size", "Of a WebDataset shard: images, as 1000, or bytes, as 500MB.", metavar="SIZE"),
    ] = None
    crop_faces: Annotated[
        bool, option("--crop-faces", "Write a crop of each face in place of the images.")
    ] = False
    blur_faces: Annotated[bool, option("--blur-faces", "Blur the faces in the images.")] = False

    def _faces(self) -> Literal["crop", "blur"] | None:
        if self.crop_faces:
            return "crop"
        return "blur" if self.blur_faces else None

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.export import chosen_format, whole_file, whole_folder
        from shapecrawl.base.live_line import live_line
        from shapecrawl_search.exports import ExportRequest
        from shapecrawl_search.exports.formats import check_fit

        if self.crop_faces and self.blur_faces:
            raise ShapecrawlError("Choose one of --crop-faces and --blur-faces.")
        out = None if self.out is None or str(self.out) == "-" else self.out.expanduser()
        request = ExportRequest(
            self.records.value,
            self.filters(),
            self.text,
            unattempted=self.all,
            images_as=self.images_as.value if self.images_as else None,
            shard_size=None if self.shard_size is None else _shard_size(self.shard_size),
            faces=self._faces(),
            by_owner=True,
            opt_outs=settings.data_set_opt_outs,
        )
        format, single_file = chosen_format(self.format, out)
        check_fit(request, format, single_file=single_file)
        noun = "crop" if self.crop_faces else self.records.removesuffix("s").replace("-", " ")
        async with contextlib.AsyncExitStack() as held:
            export = await _opened(settings, request, format, held)
            if out:
                show = held.enter_context(live_line())
                export.on_progress = lambda exported: show(f"Exported {counted(exported, noun)} so far")
            if single_file:
                assert format.file
                with whole_file(out) as file:
                    async for chunk in format.file.stream(export):
                        file.write(chunk)
            else:
                assert format.fill and out
                with whole_folder(out) as folder:
                    await format.fill(export, folder)
        if out or export.left_out or not export.exported:
            left_out = f", and left out {export.left_out:,}" if export.left_out else ""
            terminal.note(f"Exported {counted(export.exported, noun)}{left_out}.")
        if export.opted_out:
            terminal.note(export.opted_out_note)
        if export.unexamined:
            terminal.note(
                f"Passed over {counted(export.unexamined, 'image')} in which nobody has looked for faces. "
                "Repeat the crawl or the `add` with --faces."
            )
        return 1 if export.left_out else 0


async def _opened(
    settings: "Settings",
    request: "exports.ExportRequest",
    format: "exports.Format",
    held: contextlib.AsyncExitStack,
) -> "exports.Export":
    from shapecrawl.modes.readers import open_searcher, reading_store
    from shapecrawl_search import exports

    indexes = pool = None
    if request.text.strip():
        searcher = await held.enter_async_context(open_searcher(settings))
        store, indexes = searcher.store, searcher.indexes
    else:
        store = await held.enter_async_context(reading_store(settings))
    if format.images_as:
        from shapecrawl.modes.embedded import worker_pool

        pool = worker_pool(settings)
        held.push_async_callback(pool.close)
    model = settings.embedding_model if settings.has_models else ""
    export = exports.Export(store, request, indexes, pool, model)

    def report(image: str, cause: str) -> None:
        if export.left_out <= _MOST_NAMED:
            terminal.note(f"Cannot export {image}: {cause}.")

    export.on_left_out = report
    await export.check()
    return export


def _shard_size(typed: str) -> "ShardSize":
    from shapecrawl_search.exports.request import ShardSize

    text = typed.strip()
    if re.fullmatch(r"[0-9]{1,15}|[0-9]{1,3}([,_][0-9]{3}){1,4}", text):
        size = ShardSize(images=int(re.sub("[,_]", "", text)))
    else:
        # "10k" could be either, so bytes need their B.
        size = ShardSize(bytes=parse_size(text) if re.fullmatch(r"(?i)[\d.]+\s*([kmgt]i?)?b", text) else None)
    if not (size.images or size.bytes):
        raise ShapecrawlError(f"{typed!r} is not a shard's size. Give images, as 1000, or bytes, as 500MB.")
    return size
