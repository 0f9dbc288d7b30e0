"""The commands under `shapecrawl crawls`."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption, option
from shapecrawl.commands.request_base import RequestCommand
from shapecrawl.options.crawl import CrawlOptions, changes
from shapecrawl.options.images import check_level
from shapecrawl.options.sight import check_sight
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_control.crawls import CrawlSummary
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class List(Command, JsonOption):
    """Show each crawl's state and progress."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.status import show_crawls
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.crawls import list_crawls, overall_config

        async with reading_store(settings) as store:
            crawls = [crawl.document() for crawl in await list_crawls(store, time.time(), settings.horizon)]
            if (await overall_config(store)).state == "paused":
                terminal.note("Everything is paused, until `shapecrawl resume`.")
        if self.json:
            for crawl in crawls:
                terminal.show_json(crawl)
        elif crawls:
            show_crawls(crawls, ("fetched", "queued", "matches", "images", "errors", "bytes"))
        else:
            terminal.note("There is no crawl yet.")
        return 0


@dataclass(kw_only=True)
class _CrawlRequest(RequestCommand):
    name: Annotated[str, typer.Argument(metavar="NAME", help="A crawl.")]

    async def summary(self, settings: "Settings") -> "CrawlSummary":
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.crawls import stored_crawl, summarise

        async with reading_store(settings) as store:
            return await summarise(store, await stored_crawl(store, self.name), time.time(), settings.horizon)


@dataclass(kw_only=True)
class Change(_CrawlRequest, CrawlOptions):
    """Change some of a crawl's settings, also while it runs."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.crawl_report import warn_of_rejudging
        from shapecrawl.actions.models import prepare_models
        from shapecrawl_control.requests import CrawlChange

        check_level(self.outlines, settings)
        crawl = await self.summary(settings)
        old = crawl.config.settings
        new = self.crawl_settings(over=old)
        if new == old:
            terminal.note("Nothing changes. `shapecrawl crawls change --help` lists the options.")
            return 0
        if new.visual_subject != old.visual_subject:
            check_sight(new, settings, crawl.config)
        if new.outline_level not in ("fast", old.outline_level):
            await prepare_models(settings, new.outline_level)
        warn_of_rejudging(crawl.config, new, crawl.progress.fetched)
        amendments = {name: value for name, value in new if value != getattr(old, name)}
        change = CrawlChange(name=self.name, amendments=amendments)
        status = await self.send(settings, change, f"The crawl {self.name} now has {changes(old, new)}.")
        added_detectors = set(new.wanted_detectors) - set(old.wanted_detectors)
        if crawl.progress.images and (new.outline_level != old.outline_level or added_detectors):
            when = "" if settings.clustered else f" while `serve` or `crawl --name {self.name}` runs"
            terminal.note(f"Its stored images follow{when}. `shapecrawl status` shows what is left.")
        return status


@dataclass(kw_only=True)
class Stop(_CrawlRequest):
    """End a crawl's pass and its revisits. What it found stays."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl_control.requests import CrawlChange

        await self.summary(settings)
        done = f"The crawl {self.name} is stopped. `shapecrawl crawl --name {self.name}` goes on with it."
        return await self.send(settings, CrawlChange(name=self.name, state="stopped"), done)


@dataclass(kw_only=True)
class Delete(_CrawlRequest):
    """Remove a crawl with its URLs, its pages and the images that no other crawl shows."""

    yes: Annotated[bool, option("--yes", "Do not ask first.")] = False

    async def run(self, settings: "Settings") -> int:
        from shapecrawl_control.requests import CrawlChange

        progress = (await self.summary(settings)).progress
        held = (
            f"{terminal.counted(progress.fetched, 'page')} and {terminal.counted(progress.images, 'image')}"
        )
        if not self.yes and not terminal.agreed(f"Delete the crawl {self.name} with its {held} for good?"):
            raise ShapecrawlError("Nothing was removed. Answer y, or add --yes.")
        change = CrawlChange(name=self.name, state="deleted")
        return await self.send(settings, change, f"The crawl {self.name} is deleted.")
