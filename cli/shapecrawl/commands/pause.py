from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.commands.request_base import RequestCommand

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_schemas.crawls import CrawlState


@dataclass(kw_only=True)
class _Switch(RequestCommand):
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="A crawl. Default: everything.")] = None

    async def switch(self, settings: "Settings", state: "CrawlState", done: str) -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.crawls import stored_crawl
        from shapecrawl_control.requests import CrawlChange
        from shapecrawl_schemas.crawls import ALL_CRAWLS

        if self.name is not None:
            async with reading_store(settings) as store:
                await stored_crawl(store, self.name, "Without a name this holds for everything.")
        return await self.send(settings, CrawlChange(name=self.name or ALL_CRAWLS, state=state), done)


@dataclass(kw_only=True)
class Pause(_Switch):
    """Start no more requests, for one crawl or for all, until `resume`."""

    async def run(self, settings: "Settings") -> int:
        subject = f"The crawl {self.name}" if self.name else "Everything"
        undo = f"shapecrawl resume {self.name or ''}".strip()
        return await self.switch(settings, "paused", f"{subject} is paused, until `{undo}`.")


@dataclass(kw_only=True)
class Resume(_Switch):
    """Lift the pause of everything, or let one crawl that is paused or stopped go on."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.crawls import overall_config, stored_crawls

        done = f"The crawl {self.name} may go on." if self.name else "The pause of everything is lifted."
        status = await self.switch(settings, "running", done)
        if status:
            return status
        async with reading_store(settings) as store:
            if (await overall_config(store)).state == "paused":
                terminal.warn("Everything is still paused. `shapecrawl resume`, without a name, lifts that.")
            for name, config in (await stored_crawls(store)).items():
                if config.state == "paused" and not self.name:
                    terminal.note(f"The crawl {name} stays paused, until `shapecrawl resume {name}`.")
        return 0
