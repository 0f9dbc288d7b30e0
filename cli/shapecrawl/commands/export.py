import contextlib
import re
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, option
from shapecrawl.base.terminal import counted
from shapecrawl.options.search import SearchOptions
from shapecrawl.options.units import parse_size
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_search import exports
    from shapecrawl_search.exports.omissions import Omission
    from shapecrawl_search.exports.request import ShardSize
    from shapecrawl_search.retrieval.searcher import Searcher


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
    zip = "zip"


class ImagesAs(StrEnum):
    original = "original"
    auto = "auto"
    jpeg = "jpeg"
    png = "png"
    thumbnail = "thumbnail"


@dataclass(kw_only=True)
class Export(Command, SearchOptions):
    """Write out the stored pages, images, broken links or reviews of faces.

    With an example, marks, --by, --top or --min-score, the images are the results of that search.
    With --text and filters alone, they are all that match.
    """

    records: Annotated[Records, typer.Argument(metavar="|".join(Records), case_sensitive=False)]
    format: Annotated[
        Format | None,
        option("--format", "Default: by the extension of --out, or jsonl.", case_sensitive=False),
    ] = None
    out: Annotated[
        str | None,
        option(
            "--out",
            "A file, or a new or empty folder, also as s3://bucket/name. Default: standard output.",
            metavar="PATH",
        ),
    ] = None
    # Not `option`: SHAPECRAWL_TOP is for search, and must not cut each export short.
    top: Annotated[
        int | None,
        typer.Option(
            "--top",
            help="So many results of the search. Default: 10, or all that reach --min-score.",
            metavar="N",
            min=1,
            envvar="SHAPECRAWL_EXPORT_TOP",
            show_envvar=False,
        ),
    ] = None
    hashes: Annotated[
        Path | None,
        option(
            "--hashes",
            "Only the images listed here, or in the output of `search --json`. - is standard input.",
            metavar="FILE",
            readable=False,
        ),
    ] = None
    unique: Annotated[bool, option("--unique", "Only the largest of each group of copies.")] = False
    resize: Annotated[
        int | None, option("--resize", "Shrink images to this longer side.", metavar="PIXELS", min=1)
    ] = None
    all: Annotated[bool, option("--all", "Also the pages that are queued or were skipped.")] = False
    images_as: Annotated[
        ImagesAs | None,
        option(
            "--images-as",
            "Default: jpeg for webdataset, auto for coco, the stored format for zip and folder. "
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
        from shapecrawl.actions.export import chosen_format, destination
        from shapecrawl.base.live_line import live_line
        from shapecrawl.base.whole_files import whole_file, whole_folder
        from shapecrawl.inputs.hashes import read_hashes
        from shapecrawl.modes.readers import open_searcher
        from shapecrawl_runtime.s3_address import S3Address
        from shapecrawl_search.exports import ExportRequest
        from shapecrawl_search.exports.formats import check_fit
        from shapecrawl_search.model.query import Query

        if self.crop_faces and self.blur_faces:
            raise ShapecrawlError("Choose one of --crop-faces and --blur-faces.")
        out = destination(self.out)
        searches = bool(self.example_count) or self.question().ranks or self.top is not None
        if searches and self.hashes:
            raise ShapecrawlError(
                "--hashes goes with words and filters, but not with an example, marks or a cut."
            )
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
            picks=read_hashes(self.hashes) if self.hashes else [] if searches else None,
            unique=self.unique,
            resize=self.resize,
        )
        format, single_file = chosen_format(self.format, out)
        check_fit(request, format, single_file=single_file)
        noun = "crop" if self.crop_faces else self.records.removesuffix("s").replace("-", " ")
        async with contextlib.AsyncExitStack() as held:
            searcher, failed = None, False
            if searches or request.needs_indexes:
                searcher = await held.enter_async_context(open_searcher(settings))
            if searcher and searches:
                request, failed = await self._searched(settings, searcher, request)
            if searcher and not (searches or self.hashes) and searcher.needs_model(Query(text=self.text)):
                terminal.note(
                    "This takes the images that have the words. "
                    "Add --top or --min-score for those that a search finds by what they show."
                )
            export = await _opened(settings, request, format, searcher, held)
            if out:
                show = held.enter_context(live_line())
                export.on_progress = lambda exported: show(f"Exported {counted(exported, noun)} so far")
            if isinstance(out, S3Address):
                from shapecrawl.actions.s3.export import export_file, export_folder

                await (export_file if single_file else export_folder)(export, format, out)
            elif single_file:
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
        for reason in ("reserved", "filtered", "copy"):
            if export.omissions.counts[reason]:
                terminal.note(export.note(reason))
        if export.omissions.counts["unexamined"]:
            terminal.note(
                f"Passed over {export.omissions.sentence('unexamined')} "
                "`shapecrawl reprocess --faces` looks for them."
            )
        return 1 if export.left_out or failed else 0

    async def _searched(
        self, settings: "Settings", searcher: "Searcher", request: "exports.ExportRequest"
    ) -> tuple["exports.ExportRequest", bool]:
        """With the results that `search` would show. Also whether a model that should have helped failed."""
        from shapecrawl.actions.search import fetch_model, queries
        from shapecrawl.inputs.images import Tracer
        from shapecrawl_search.exports.choosing import with_results
        from shapecrawl_search.exports.request import CUT_SHORT
        from shapecrawl_search.model.query import MOST_RESULTS
        from shapecrawl_search.retrieval.asking import results_of
        from shapecrawl_search.retrieval.no_results import why_nothing

        if self.example_count > 1:
            raise ShapecrawlError(
                "An export takes one --image, --sketch or --polygon. "
                "For several, pipe `search --json` into `export images --hashes -`."
            )
        if self.question().is_empty and not self.example_count:
            raise ShapecrawlError(
                "Say what to search with: --image FILE, --sketch FILE, --polygon or --text."
            )
        if (self.top or 0) > MOST_RESULTS:
            raise ShapecrawlError(
                f"--top is at most {MOST_RESULTS:,}. Words and filters alone have no limit."
            )
        async with Tracer(settings) as tracer:
            asked = [query async for _, query in queries(self, searcher.store, tracer)]
        if not asked:
            raise ShapecrawlError("Nothing was exported, since the example cannot be read.")
        query = replace(asked[0], top=self.depth(self.top))
        if searcher.needs_model(query):
            await fetch_model(settings)
        query, notices, failed = searcher.prepared(query)
        results = await results_of(searcher, query)
        for notice in notices:
            terminal.note(notice)
        if not results:
            terminal.note((await why_nothing(searcher, query, bad_marks=bool(query.bad))).message)
        elif self.top is None and len(results) == query.top:
            more = f"These are the best {query.top} results. For more, give --top or --min-score."
            terminal.note(more if self.min_score is None else CUT_SHORT)
        return with_results(request, results), failed


async def _opened(
    settings: "Settings",
    request: "exports.ExportRequest",
    format: "exports.Format",
    searcher: "Searcher | None",
    held: contextlib.AsyncExitStack,
) -> "exports.Export":
    from shapecrawl.modes.readers import current_indexes, reading_store
    from shapecrawl_search import exports
    from shapecrawl_search.exports.omissions import FAILURES, MOST_NAMED

    store = searcher.store if searcher else await held.enter_async_context(reading_store(settings))
    indexes, pool = searcher.indexes if searcher else None, None
    if request.indexed_filters and not searcher:
        indexes = await held.enter_async_context(current_indexes(settings, store))
        request = replace(request, indexes_are_current=indexes is not None)
    if format.images_as:
        from shapecrawl.modes.embedded import worker_pool

        pool = worker_pool(settings)
        held.push_async_callback(pool.close)
    model = settings.embedding_model if settings.has_models else ""
    export = exports.Export(store, request, indexes, pool, model)

    def report(omission: "Omission") -> None:
        if omission.reason in FAILURES and export.left_out <= MOST_NAMED:
            terminal.note(f"Cannot export {omission.url or omission.sha256}: {omission.detail}.")

    export.omissions.listeners.append(report)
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
