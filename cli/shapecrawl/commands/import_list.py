import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, option
from shapecrawl.commands.request_base import STILL_WAITS
from shapecrawl.options.crawl import CrawlOptions, changes, checked_name
from shapecrawl.options.images import check_level
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl.inputs.lists.image_list import ImageList
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_schemas.crawls import CrawlConfig

_ABOUT_PAGES = (
    *("scope", "max_pages", "max_depth", "topic", "match", "strategy"),
    *("focus", "max_detour", "include", "render", "ascend"),
)


def _column(flag: str, help: str) -> Any:
    """Also as img2dataset spells it."""
    name = flag.replace("-", "_")
    variable = f"SHAPECRAWL_{name.upper()}"
    return typer.Option(
        f"--{flag}", f"--{name}", help=help, metavar="NAME", envvar=variable, show_envvar=False
    )


@dataclass(kw_only=True)
class Import(Command, CrawlOptions):
    """Fetch and index the images in a list of URLs, with their captions.

    A list is text, CSV, TSV, JSON Lines, JSON or Parquet, and may be gzipped.
    Ctrl-C stops cleanly and the same command resumes.
    """

    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", readable=False, help="Lists, or folders of them.")
    ]
    url_col: Annotated[str | None, _column("url-col", "The URLs' column. Default: found by its name.")] = None
    caption_col: Annotated[
        str | None,
        _column("caption-col", "The captions' column, or '' for none. Default: found by its name."),
    ] = None
    keep_col: Annotated[
        list[str] | None, option("--keep-col", "Keep only these other columns. Default: all.", metavar="NAME")
    ] = None
    encoding: Annotated[str, option("--encoding", "Of a list in text.", metavar="NAME")] = "utf-8"
    name: Annotated[
        str | None, option("--name", "The crawl to import into. Default: the file's name.", metavar="NAME")
    ] = None
    follow: Annotated[bool, option("--follow", "Stay after the pass, and keep revisiting.")] = False
    report: Annotated[bool, option("--report", "Fetch nothing, and list each row's fate and cause.")] = False
    json: Annotated[bool, option("--json", "With --report: one JSON object a line.")] = False

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.crawl import CrawlSession
        from shapecrawl.actions.lists.feed import ListFeed
        from shapecrawl.actions.models import prepare_models
        from shapecrawl_control.requests import CrawlChange

        name = checked_name(_named_after(self.files[0]) if self.name is None else self.name)
        wanted = self.crawl_settings()
        self._check_options(settings)
        lists = self._open_lists()
        if self.report:
            return await self._report(settings, name, lists)

        def plan(known: dict[str, "CrawlConfig"]) -> CrawlChange:
            stored = known.get(name)
            if stored is None:
                terminal.note(f"Importing into the crawl {name}.")
                return CrawlChange(name=name, state="running", settings=wanted)
            chosen = self.crawl_settings(over=stored.settings)
            changed = changes(stored.settings, chosen)
            terminal.note(f"Resuming the crawl {name}{f', now with {changed}' if changed else ''}.")
            return CrawlChange(name=name, state="running", settings=chosen)

        await prepare_models(settings, wanted.outline_level)
        feed = ListFeed(name, lists, settings.horizon)
        session = CrawlSession(settings, name, plan, follows=self.follow, feed=feed)
        await session.run()
        ended, totals = session.last_pass, feed.totals
        if (ended and ended.jobs_failed) or (totals and not totals.of("stored")):
            return 1
        return STILL_WAITS if ended and ended.jobs_left else 0

    def _check_options(self, settings: "Settings") -> None:
        check_level(self.outlines, settings)
        if self.json and not self.report:
            raise ShapecrawlError("--json is for the rows that --report lists. Give both.")
        if self.like_images or self.like_sketches:
            raise ShapecrawlError("An import keeps all its images, so example images do not apply.")
        if self.no_images or self.like:
            raise ShapecrawlError("An import fetches only images, so --no-images and --like do not apply.")
        idle = [f"--{name.replace('_', '-')}" for name in _ABOUT_PAGES if getattr(self, name) is not None]
        if idle:
            terminal.warn(f"A list has no pages, so this does nothing to its images: {', '.join(idle)}.")

    def _open_lists(self) -> list["ImageList"]:
        from shapecrawl.inputs.lists.image_list import Choices, ImageList, list_files

        choices = Choices(self.url_col, self.caption_col, self.keep_col, self.encoding)
        lists, told = [], ""
        for path in list_files(self.files):
            with terminal.interruptible():
                one = ImageList(path, choices)
            lists.append(one)
            for remark in one.remarks:
                terminal.warn(f"{path}: {remark}")
            columns = f"URLs from {one.url_column}, "
            columns += f"captions from {one.caption_column}" if one.caption_column else "no captions"
            if one.other_columns:
                hint = "" if one.caption_column else " (see --caption-col)"
                columns += f"{hint}; also keeping {', '.join(one.other_columns)[:500]}"
            if columns != told:
                terminal.note(f"{path}: {columns}.")
            told = columns
        return lists

    async def _report(self, settings: "Settings", name: str, lists: list["ImageList"]) -> int:
        from shapecrawl.actions.lists.fates import show_fates
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.crawls import stored_crawl

        async with reading_store(settings) as store:
            await stored_crawl(store, name)
            terminal.note(str(await show_fates(store, name, lists, as_json=self.json)))
        return 0

    def farewell(self, settings: "Settings") -> str:
        return "" if self.report else "Stopping. Nothing is lost. The same command resumes the import."


def _named_after(path: Path) -> str:
    stem = path.resolve().name.lstrip(".").partition(".")[0]
    return re.sub(r"[^\w-]+", "-", stem, flags=re.ASCII).strip("-_")[:64] or "import"
